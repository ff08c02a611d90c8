import { ChevronDown } from "lucide-preact";
import type { ComponentChildren, Ref } from "preact";
import { joinClasses } from "../classes";
import { Field, type FieldProps } from "./field";

export interface ValueProps<Value> extends FieldProps {
  name?: string;
  value: Value;
  onChange: (value: Value) => void;
  disabled?: boolean;
}

interface TextProps<Element> extends ValueProps<string> {
  placeholder?: string;
  /** Uses a monospace font and disables spell checking, for code, ids and URLs. */
  mono?: boolean;
  readOnly?: boolean;
  autofocus?: boolean;
  ref?: Ref<Element>;
  onBlur?: () => void;
  onKeyDown?: (event: KeyboardEvent) => void;
}

function splitTextProps<Element>({ label, hideLabel, hint, error, mono, onChange, ...rest }: TextProps<Element>) {
  const field = { label, hideLabel, hint, error };
  const input = {
    ...rest,
    class: joinClasses("input", mono && "mono"),
    spellcheck: mono ? false : undefined,
    autocomplete: "off",
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  return { field, input };
}

interface TextInputProps extends TextProps<HTMLInputElement> {
  type?: "text" | "password" | "url";
  /** Numbers use a text input, so that an invalid value is retained and gets a field-specific error. */
  inputMode?: "decimal";
  /** Rendered next to the input, such as a button. */
  action?: ComponentChildren;
}

export function TextInput({ type = "text", action, ...props }: TextInputProps) {
  const { field, input } = splitTextProps(props);
  return (
    <Field {...field}>
      {(control) => (
        <div class="input-row">
          {/* Preact's input types accept only one literal `type`, not a union. */}
          <input type={type as "text"} {...input} {...control} />
          {action}
        </div>
      )}
    </Field>
  );
}

export function TextArea({ rows = 4, ...props }: TextProps<HTMLTextAreaElement> & { rows?: number }) {
  const { field, input } = splitTextProps(props);
  return <Field {...field}>{(control) => <textarea rows={rows} {...input} {...control} />}</Field>;
}

interface SelectProps<Value extends string> extends ValueProps<Value> {
  options: readonly { value: Value; label: string; disabled?: boolean }[];
}

export function Select<Value extends string>({
  name,
  value,
  onChange,
  disabled,
  options,
  ...field
}: SelectProps<Value>) {
  return (
    <Field {...field}>
      {(control) => (
        <div class="select">
          <select
            {...control}
            class="input"
            name={name}
            value={value}
            disabled={disabled}
            onChange={(event) => onChange(event.currentTarget.value as Value)}
          >
            {options.map((option) => (
              <option key={option.value} value={option.value} disabled={option.disabled}>
                {option.label}
              </option>
            ))}
          </select>
          <ChevronDown />
        </div>
      )}
    </Field>
  );
}
