import { useEffect, useId, useState } from "preact/hooks";
import type { PaletteEntry, SkillParameter } from "../protocol/generated";
import { Badge } from "../ui";
import { isComposing } from "./content";
import { t } from "./i18n";
import { filterEntries, findNamedEntry } from "./slash-commands";

const DESTRUCTIVE_COMMANDS = ["clear", "reset"];

/** The list that opens over the input while a `/name` is being typed. Choosing a row inserts it and sends nothing. */
export function usePalette(text: string, entries: readonly PaletteEntry[], insertText: (text: string) => void) {
  const id = useId();
  const [selection, setSelection] = useState<{ text: string; index: number }>();
  const [dismissedText, setDismissedText] = useState<string>();
  const rows = dismissedText === text ? [] : filterEntries(text, entries);
  const namedEntry = findNamedEntry(text, entries);
  // A destructive command is preselected only when it is typed in full. With no other row, the index is -1.
  const defaultIndex = rows.findIndex((row) => row === namedEntry || !DESTRUCTIVE_COMMANDS.includes(row.slug));
  const activeIndex = selection?.text === text ? selection.index : defaultIndex;
  const activeEntry = rows[activeIndex];
  const activeId = activeEntry && `${id}-${activeIndex}`;
  const selectEntry = (entry?: PaletteEntry) => entry && insertText(`/${entry.slug} `);

  useEffect(() => {
    if (activeId) document.getElementById(activeId)?.scrollIntoView({ block: "nearest" });
  }, [activeId]);

  /** Returns true if the palette handled `event`. */
  function onKeyDown(event: KeyboardEvent): boolean {
    if (rows.length === 0 || isComposing(event) || event.shiftKey) return false;
    const step = { ArrowDown: 1, ArrowUp: activeEntry ? rows.length - 1 : rows.length }[event.key];
    // A fully typed name needs no completion, so Enter then sends the input.
    const shouldComplete = event.key === "Enter" && (!activeEntry || activeEntry !== namedEntry);
    if (step !== undefined) setSelection({ text, index: (activeIndex + step) % rows.length });
    else if (event.key === "Escape") setDismissedText(text);
    else if (event.key === "Tab") selectEntry(activeEntry ?? rows[0]);
    else if (shouldComplete) selectEntry(activeEntry);
    else return false;
    event.preventDefault();
    return true;
  }

  const list = rows.length > 0 && (
    <div id={id} class="listbox chat-palette" role="listbox" aria-label={t("chatPalette")} tabIndex={0}>
      {rows.map((entry, row) => (
        // biome-ignore lint/a11y/useKeyWithClickEvents: the input keeps the focus and takes the keys
        <div
          key={entry.slug}
          id={`${id}-${row}`}
          role="option"
          tabIndex={-1}
          aria-selected={entry === activeEntry}
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => selectEntry(entry)}
        >
          <CommandSignature entry={entry} />
          <p class="muted small truncate">{entry.description}</p>
        </div>
      ))}
    </div>
  );
  const inputProps = {
    "aria-autocomplete": "list",
    "aria-controls": list ? id : undefined,
    "aria-activedescendant": activeId,
  } as const;
  return { list, inputProps, onKeyDown, close: () => setDismissedText(text) };
}

/** `values` holds the parameters that the draft fills. */
export function CommandSignature({ entry, values }: { entry: PaletteEntry; values?: ReadonlyMap<string, string> }) {
  return (
    <div class="row tight">
      <strong>/{entry.slug}</strong>
      {entry.parameters.map((parameter) => (
        <ParameterBadge key={parameter.name} parameter={parameter} value={values?.get(parameter.name)} />
      ))}
    </div>
  );
}

/** Shows a parameter's value or its default. A required parameter without either is highlighted. */
function ParameterBadge({ parameter, value }: { parameter: SkillParameter; value?: string }) {
  const {
    name,
    required,
    default: defaultValue,
    pageDefaults: [variable],
  } = parameter;
  if (value !== undefined) return <Badge tone="success">{`${name} = ${value || '""'}`}</Badge>;
  const fallback = variable ? t(`chatVariable_${variable}`) : defaultValue;
  return <Badge tone={required && !fallback ? "accent" : "neutral"}>{fallback ? `${name} = ${fallback}` : name}</Badge>;
}
