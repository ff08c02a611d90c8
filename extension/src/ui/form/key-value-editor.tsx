import { Plus, X } from "lucide-preact";
import { Button, IconButton } from "../controls/button";
import { t } from "../i18n";
import { useControl } from "./field";
import type { ValueProps } from "./inputs";

export type KeyValuePair = [name: string, value: string];

interface KeyValueEditorProps extends ValueProps<KeyValuePair[]> {
  addLabel?: string;
  namePlaceholder?: string;
  /** A function returns a placeholder per row, such as "Saved" for a stored secret. */
  valuePlaceholder?: string | ((name: string) => string);
  /** Renders the values as password inputs. */
  isSecret?: boolean;
}

/** Edits an array of pairs rather than an object, so that empty and duplicate names are retained until validation. */
export function KeyValueEditor(props: KeyValueEditorProps) {
  const { label, value: pairs, onChange, valuePlaceholder = t("uiPairValue") } = props;
  const { control, helpText } = useControl(props);
  const replacePair = (rowIndex: number, pair: KeyValuePair) => onChange(pairs.with(rowIndex, pair));
  return (
    <fieldset class="field" tabIndex={-1} disabled={props.disabled} {...control}>
      <legend class={props.hideLabel ? "visually-hidden" : "field-label"}>{label}</legend>
      {pairs.map(([name, value], rowIndex) => (
        <div key={rowIndex} class="input-row">
          <input
            class="input mono"
            aria-label={t("uiPairNameLabel", label, rowIndex + 1)}
            placeholder={props.namePlaceholder ?? t("uiPairName")}
            spellcheck={false}
            value={name}
            onInput={(event) => replacePair(rowIndex, [event.currentTarget.value, value])}
          />
          <input
            class="input mono"
            type={(props.isSecret ? "password" : "text") as "text"}
            aria-label={t("uiPairValueLabel", label, rowIndex + 1)}
            placeholder={typeof valuePlaceholder === "string" ? valuePlaceholder : valuePlaceholder(name)}
            autocomplete="off"
            spellcheck={false}
            value={value}
            onInput={(event) => replacePair(rowIndex, [name, event.currentTarget.value])}
          />
          <IconButton
            icon={X}
            label={t("uiPairRemove", label, rowIndex + 1)}
            onClick={() => onChange(pairs.toSpliced(rowIndex, 1))}
          />
        </div>
      ))}
      <div>
        <Button small icon={Plus} onClick={() => onChange([...pairs, ["", ""]])}>
          {props.addLabel ?? t("uiAdd")}
        </Button>
      </div>
      {helpText}
    </fieldset>
  );
}
