// The recent log lines of one script in one page. The core reads them only while the script's log view is open.
import type { ScriptLogBatch, ScriptLogLine } from "../../protocol/generated";
import type { SessionMethods } from "../link";

const MAX_LINE_COUNT = 500;
const MAX_URL_CHARS = 300;

export class LogBuffer {
  /** `crypto.randomUUID` is not available on an HTTP page. */
  readonly #sessionId = Math.random().toString(36);
  readonly #listeners = new Set<() => void>();
  #lines: ScriptLogLine[] = [];
  #lastSequence = 0;

  append(line: SessionMethods["log"]): void {
    const url = `${location.protocol}//${location.host}${location.pathname}`.slice(0, MAX_URL_CHARS);
    // The clone copies the text, which may be a slice that retains a much longer string.
    this.#lines.push(structuredClone({ ...line, url, timestamp: Date.now(), sequence: ++this.#lastSequence }));
    if (this.#lines.length > MAX_LINE_COUNT) this.#lines.shift();
    for (const listener of this.#listeners) listener();
  }

  clear(): void {
    this.#lines = [];
  }

  /** Resolves with the lines after `lastSequence` as soon as there is one, or with none when `signal` aborts. */
  async read(lastSequence: number, signal: AbortSignal): Promise<ScriptLogBatch> {
    const listNewLines = () => this.#lines.filter(({ sequence }) => sequence > lastSequence);
    if (!listNewLines().length) {
      const { promise, resolve } = Promise.withResolvers<void>();
      const listener = () => resolve();
      this.#listeners.add(listener);
      signal.addEventListener("abort", listener);
      await promise;
      this.#listeners.delete(listener);
    }
    return { sessionId: this.#sessionId, lines: signal.aborted ? [] : listNewLines() };
  }
}
