/** A queue that is read with `for await`. Leaving the loop early calls `onEarlyReturn`. */
export class AsyncQueue<T> implements AsyncIterableIterator<T> {
  onEarlyReturn: () => void = () => {};
  #items: T[] = [];
  #readIndex = 0;
  #hasEnded = false;
  readonly #readers: ((result: IteratorResult<T>) => void)[] = [];

  push(item: T): void {
    if (this.#hasEnded) return;
    const reader = this.#readers.shift();
    if (reader) reader({ value: item, done: false });
    else this.#items.push(item);
  }

  end(): void {
    this.#hasEnded = true;
    for (const reader of this.#readers.splice(0)) reader({ value: undefined, done: true });
  }

  async next(): Promise<IteratorResult<T>> {
    if (this.#readIndex < this.#items.length) return { value: this.#items[this.#readIndex++] as T, done: false };
    this.#clearBuffer();
    return this.#hasEnded ? { value: undefined, done: true } : new Promise((resolve) => this.#readers.push(resolve));
  }

  async return(): Promise<IteratorResult<T>> {
    if (!this.#hasEnded) this.onEarlyReturn();
    this.#clearBuffer();
    this.end();
    return { value: undefined, done: true };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  #clearBuffer(): void {
    this.#items = [];
    this.#readIndex = 0;
  }
}
