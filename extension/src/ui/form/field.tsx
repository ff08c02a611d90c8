import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { joinClasses } from "../classes";
import "./form.css";

export interface FieldProps {
  label: string;
  /** Hides the label visually but not from screen readers, as in a toolbar or a list row. */
  hideLabel?: boolean;
  hint?: ComponentChildren;
  error?: string;
}

/** The attributes that associate a control with its label, hint and error. */
interface ControlProps {
  id: string;
  "aria-describedby": string | undefined;
  "aria-invalid": true | undefined;
}

export function useControl({ hint, error }: Pick<FieldProps, "hint" | "error">) {
  const id = useId();
  const helpTextId = hint || error ? `${id}-notes` : undefined;
  const control: ControlProps = { id, "aria-describedby": helpTextId, "aria-invalid": error ? true : undefined };
  const helpText = helpTextId && (
    <div id={helpTextId} class="field-notes">
      {error && (
        <p class="field-error" role="alert">
          {error}
        </p>
      )}
      {hint && <p class="muted">{hint}</p>}
    </div>
  );
  return { control, helpText };
}

/** Wraps a control with a label, hint and error. `children` must spread its argument onto the control. */
export function Field(props: FieldProps & { children: (control: ControlProps) => ComponentChildren }) {
  const { control, helpText } = useControl(props);
  return (
    <div class="field">
      <label for={control.id} class={joinClasses("field-label", props.hideLabel && "visually-hidden")}>
        {props.label}
      </label>
      {props.children(control)}
      {helpText}
    </div>
  );
}
