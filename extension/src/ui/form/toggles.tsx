import { joinClasses } from "../classes";
import { useControl } from "./field";
import type { ValueProps } from "./inputs";

function Toggle({ kind, ...props }: ValueProps<boolean> & { kind: "checkbox" | "switch" }) {
  const { control, helpText } = useControl(props);
  return (
    <div class="toggle">
      <input
        {...control}
        type="checkbox"
        role={kind === "switch" ? kind : undefined}
        class={kind}
        name={props.name}
        checked={props.value}
        disabled={props.disabled}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      <div class={joinClasses("grow", props.hideLabel && "visually-hidden")}>
        <label for={control.id}>{props.label}</label>
        {helpText}
      </div>
    </div>
  );
}

export const Switch = (props: ValueProps<boolean>) => <Toggle kind="switch" {...props} />;

export const Checkbox = (props: ValueProps<boolean>) => <Toggle kind="checkbox" {...props} />;
