const KEY_STEP_PX = 16;
const KEY_DIRECTIONS = new Map<string, [x: number, y: number]>([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);

/** Moves `frame` when the user drags `header`, or presses an arrow key on `moveButton`, until `signal` aborts. */
export function enableMoving(
  frame: HTMLElement,
  header: HTMLElement,
  moveButton: HTMLElement,
  signal: AbortSignal,
): void {
  /** The clamping is in CSS, so it also holds when the viewport or the content changes size. */
  function moveFrame(left: number, top: number): void {
    frame.style.inset = "0 auto auto 0";
    frame.style.translate = `clamp(0px, ${left}px, 100vw - 100%) clamp(0px, ${top}px, 100dvh - 100%)`;
  }

  /** The pointer's position relative to `frame` when the drag started. */
  let dragOffset = { x: 0, y: 0 };

  function startDrag({ target, button, pointerId, clientX, clientY }: PointerEvent): void {
    if (button !== 0 || (target instanceof HTMLButtonElement && target !== moveButton)) return;
    const { left, top } = frame.getBoundingClientRect();
    dragOffset = { x: clientX - left, y: clientY - top };
    header.setPointerCapture(pointerId);
  }

  function continueDrag({ pointerId, clientX, clientY }: PointerEvent): void {
    if (header.hasPointerCapture(pointerId)) moveFrame(clientX - dragOffset.x, clientY - dragOffset.y);
  }

  function handleArrowKey(event: KeyboardEvent): void {
    const direction = KEY_DIRECTIONS.get(event.key);
    if (!direction) return;
    event.preventDefault();
    const { left, top } = frame.getBoundingClientRect();
    moveFrame(left + direction[0] * KEY_STEP_PX, top + direction[1] * KEY_STEP_PX);
  }

  header.addEventListener("pointerdown", startDrag, { signal });
  header.addEventListener("pointermove", continueDrag, { signal });
  moveButton.addEventListener("keydown", handleArrowKey, { signal });
}
