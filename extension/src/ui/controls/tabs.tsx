import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { moveFocus } from "./arrow-keys";
import "./controls.css";

interface TabsProps<Value extends string> {
  label: string;
  tabs: readonly { value: Value; label: ComponentChildren }[];
  value: Value;
  onChange: (value: Value) => void;
  /** The content of the selected tab. */
  children: ComponentChildren;
}

export function Tabs<Value extends string>({ label, tabs, value, onChange, children }: TabsProps<Value>) {
  const id = useId();
  return (
    <div class="tabs stack">
      <div role="tablist" aria-label={label} onKeyDown={(event) => moveFocus(event, "horizontal")?.click()}>
        {tabs.map((tab) => (
          <button
            key={tab.value}
            id={`${id}-${tab.value}`}
            type="button"
            role="tab"
            aria-selected={tab.value === value}
            aria-controls={id}
            tabIndex={tab.value === value ? 0 : -1}
            onClick={() => onChange(tab.value)}
          >
            {tab.label}
          </button>
        ))}
      </div>
      <div id={id} role="tabpanel" class="stack" aria-labelledby={`${id}-${value}`}>
        {children}
      </div>
    </div>
  );
}
