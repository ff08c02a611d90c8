import { ChevronDown, LoaderCircle } from "lucide-preact";
import { useEffect, useId, useState } from "preact/hooks";
import { Field } from "./field";
import type { ValueProps } from "./inputs";

interface ComboboxProps extends ValueProps<string> {
  options: readonly { value: string; detail?: string }[];
  placeholder?: string;
  /** Lets the caller fetch `options` on focus, and set `isLoading` meanwhile. */
  onFocus?: () => void;
  isLoading?: boolean;
}

/** A text input that suggests the options containing every word of the input. It also accepts any other text. */
export function Combobox(props: ComboboxProps) {
  const { name, value, onChange, disabled, options, placeholder, onFocus, isLoading, ...field } = props;
  const listId = useId();
  // `filter` is empty until the user types, so the list initially has every option regardless of `value`.
  const [listState, setListState] = useState<{ filter: string; activeIndex: number }>();
  const words = listState?.filter.toLowerCase().split(/\s+/) ?? [];
  const matches = listState
    ? options.filter((option) => words.every((word) => option.value.toLowerCase().includes(word)))
    : [];
  const activeOption = listState && matches[listState.activeIndex];
  const activeId = activeOption && `${listId}-${listState.activeIndex}`;
  const showAllOptions = () => setListState((current) => current ?? { filter: "", activeIndex: -1 });

  useEffect(() => {
    if (activeId) document.getElementById(activeId)?.scrollIntoView({ block: "nearest" });
  }, [activeId]);

  function selectOption(selectedValue: string) {
    setListState(undefined);
    onChange(selectedValue);
  }

  function handleKeyDown(event: KeyboardEvent) {
    if (event.isComposing) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      const targetIndex = (listState?.activeIndex ?? -1) + (event.key === "ArrowDown" ? 1 : -1);
      setListState({
        filter: listState?.filter ?? "",
        activeIndex: Math.max(0, Math.min(targetIndex, matches.length - 1)),
      });
    } else if (event.key === "Enter" && activeOption) selectOption(activeOption.value);
    else if (event.key === "Escape" && matches.length > 0) setListState(undefined);
    else return;
    event.preventDefault();
  }

  return (
    <Field {...field}>
      {(control) => (
        <div class="combobox select">
          <input
            {...control}
            class="input"
            type="text"
            role="combobox"
            aria-autocomplete="list"
            aria-expanded={matches.length > 0}
            aria-controls={listId}
            aria-activedescendant={activeId}
            autocomplete="off"
            spellcheck={false}
            name={name}
            value={value}
            disabled={disabled}
            placeholder={placeholder}
            onInput={({ currentTarget }) => {
              setListState({ filter: currentTarget.value, activeIndex: -1 });
              onChange(currentTarget.value);
            }}
            onClick={showAllOptions}
            onFocus={() => {
              if (!value) showAllOptions();
              onFocus?.();
            }}
            onBlur={() => setListState(undefined)}
            onKeyDown={handleKeyDown}
          />
          {isLoading ? <LoaderCircle class="spin" /> : <ChevronDown />}
          <div
            id={listId}
            class="listbox"
            role="listbox"
            aria-label={field.label}
            tabIndex={-1}
            hidden={matches.length === 0}
            // Keep focus in the input, whose blur handler would close the list before the click.
            onMouseDown={(event) => event.preventDefault()}
          >
            {matches.map((option, index) => (
              // biome-ignore lint/a11y/useKeyWithClickEvents: the input handles the keys
              <div
                key={option.value}
                id={`${listId}-${index}`}
                role="option"
                tabIndex={-1}
                aria-selected={option === activeOption}
                onClick={() => selectOption(option.value)}
              >
                <span class="grow truncate">{option.value}</span>
                {option.detail && <span class="muted small">{option.detail}</span>}
              </div>
            ))}
          </div>
        </div>
      )}
    </Field>
  );
}
