// Parses a model's JSON reply while it streams, in time that is linear in its length.
import { parse } from "jsonriver";
import { JSON_DEPTH } from "./constants";

const CODE_FENCE = "```";
/** jsonriver rescans its buffer until a token is valid, so invalid text would take quadratic time. */
const MAX_STALLED_CHARS = 16 << 10;
/**
 * A snapshot copies the arrays and objects that are still open, so the copying is limited to a budget of array elements.
 * The initial budget gives a short reply a snapshot for every delta.
 */
const INITIAL_COPY_BUDGET = 100_000;
const COPY_BUDGET_PER_CHAR = 16;
const PROPERTY_COPY_COST = 8;

export class PartialJsonParser {
  /** The text that may begin a code fence. `undefined` before the first character that is not whitespace. */
  #preamble: string | undefined;
  #hasStarted = false;
  #hasStopped = false;
  /** Passes text to jsonriver, which is waiting for it. */
  #supplyText: (result: IteratorResult<string>) => void = () => {};
  /** Resolves when jsonriver has consumed its input, or has stopped. */
  #idle = Promise.withResolvers<void>();
  /** jsonriver modifies this in place. */
  #value: unknown;
  #hasChanged = false;
  #stalledCharCount = 0;
  readonly #closedContainers = new WeakSet<object>();
  #copyBudget = INITIAL_COPY_BUDGET;

  /**
   * Returns the value so far, which is never modified later. Returns `undefined` if there is no new value, or if copying
   * it must wait for more text. Await each call before the next.
   */
  async append(text: string): Promise<unknown> {
    const json = this.#hasStarted ? text : this.#skipPreamble(text);
    if (json === undefined) return undefined;
    if (!this.#hasStarted) {
      this.#hasStarted = true;
      void this.#runParser();
      await this.#idle.promise;
    }
    if (this.#hasStopped || this.#stalledCharCount > MAX_STALLED_CHARS) return undefined;
    this.#stalledCharCount += json.length;
    this.#copyBudget += json.length * COPY_BUDGET_PER_CHAR;
    this.#idle = Promise.withResolvers();
    this.#supplyText({ done: false, value: json });
    await this.#idle.promise;
    if (!this.#hasChanged || (this.#copyBudget < 0 && this.#isOpenContainer(this.#value))) return undefined;
    this.#hasChanged = false;
    return this.#createSnapshot(this.#value, 0);
  }

  /** Returns the part of `text` from the start of the JSON, which is at the start of the reply or of a code block. */
  #skipPreamble(text: string): string | undefined {
    if (this.#preamble === undefined && text.trim() === "") return undefined;
    if (this.#preamble === undefined && /^\s*[{["]/.test(text)) return text;
    const preamble = (this.#preamble ?? "") + text;
    const fenceOffset = preamble.indexOf(CODE_FENCE);
    const lineEndOffset = fenceOffset < 0 ? -1 : preamble.indexOf("\n", fenceOffset);
    if (lineEndOffset >= 0) return preamble.slice(lineEndOffset + 1);
    this.#preamble = fenceOffset < 0 ? preamble.slice(1 - CODE_FENCE.length) : CODE_FENCE;
    return undefined;
  }

  async #runParser(): Promise<void> {
    const next = () =>
      new Promise<IteratorResult<string>>((resolve) => {
        this.#supplyText = resolve;
        this.#idle.resolve();
      });
    const completeCallback = (value: unknown) => {
      if (typeof value === "object" && value !== null) this.#closedContainers.add(value);
    };
    try {
      for await (const value of parse({ [Symbol.asyncIterator]: () => ({ next }) }, { completeCallback })) {
        this.#value = value;
        this.#hasChanged = true;
        this.#stalledCharCount = 0;
      }
    } catch {
      // The text is not JSON, or the code fence has closed. The core validates the whole reply.
    }
    this.#hasStopped = true;
    this.#idle.resolve();
  }

  #isOpenContainer(value: unknown): value is object {
    return typeof value === "object" && value !== null && !this.#closedContainers.has(value);
  }

  /** Copies the open containers of `value`, and shares the closed ones. Omits what is nested beyond `JSON_DEPTH`. */
  #createSnapshot(value: unknown, depth: number): unknown {
    if (!this.#isOpenContainer(value)) return value;
    if (depth === JSON_DEPTH) return null;
    if (Array.isArray(value)) {
      this.#copyBudget -= value.length;
      return value.length === 0 ? [] : value.with(-1, this.#createSnapshot(value.at(-1), depth + 1));
    }
    const entries = Object.entries(value);
    this.#copyBudget -= entries.length * PROPERTY_COPY_COST;
    return Object.fromEntries(entries.map(([key, child]) => [key, this.#createSnapshot(child, depth + 1)]));
  }
}
