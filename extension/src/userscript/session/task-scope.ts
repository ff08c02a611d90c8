// A flag that is cleared before the end of the task that set it. A timer cannot guarantee that: another task may run
// first.

/** The number of microtask turns that an `await` chain may take between two uses. */
const IDLE_MICROTASK_COUNT = 32;
/** A loop that awaits nothing else must let other tasks run eventually. */
const MAX_DURATION_MS = 50;

export class TaskScope {
  #remainingMicrotasks = 0;
  #deadline = 0;

  open(): void {
    const isCounting = this.#remainingMicrotasks > 0;
    this.#remainingMicrotasks = IDLE_MICROTASK_COUNT;
    this.#deadline = performance.now() + MAX_DURATION_MS;
    if (!isCounting) void this.#countDown();
  }

  close(): void {
    this.#deadline = 0;
  }

  /** Returns whether the scope is open, and if so extends it by `IDLE_MICROTASK_COUNT` microtasks. */
  extend(): boolean {
    const isOpen = this.#remainingMicrotasks > 0 && performance.now() < this.#deadline;
    if (isOpen) this.#remainingMicrotasks = IDLE_MICROTASK_COUNT;
    return isOpen;
  }

  /** `await` stays in the JavaScript engine, whereas each `queueMicrotask` calls into the browser and back. */
  async #countDown(): Promise<void> {
    do await null;
    while (--this.#remainingMicrotasks > 0);
  }
}
