const ARROW_KEYS_BY_AXIS = { horizontal: ["ArrowLeft", "ArrowRight"], vertical: ["ArrowUp", "ArrowDown"] } as const;

/**
 * Handles arrow, Home and End keys: moves focus among the buttons of `event.currentTarget`, and returns the focused
 * one.
 */
export function moveFocus(event: KeyboardEvent, axis: keyof typeof ARROW_KEYS_BY_AXIS): HTMLElement | undefined {
  const items = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>("button:enabled")];
  const currentIndex = items.indexOf(event.target as HTMLElement);
  const [previousKey, nextKey] = ARROW_KEYS_BY_AXIS[axis];
  const targetIndex = {
    [previousKey]: currentIndex - 1,
    [nextKey]: (currentIndex + 1) % items.length,
    Home: 0,
    End: -1,
  }[event.key];
  if (targetIndex === undefined) return;
  event.preventDefault();
  const item = items.at(targetIndex);
  item?.focus();
  return item;
}
