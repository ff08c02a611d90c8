import { signal } from "@preact/signals";
import type { PageContext } from "../protocol/generated";
import { offerConversion } from "../ui/text-files";
import { type ConversationLocator, getConversationKey, isPrivate } from "./conversation-ref";

export interface DraftInput {
  text: string;
  files: readonly File[];
  contexts: readonly PageContext[];
}

const EMPTY_INPUT: DraftInput = { text: "", files: [], contexts: [] };

/** The unsent input of one conversation. Its text is persisted in `localStorage`, except in a private window. */
export class Draft {
  static readonly #instances = new Map<string, Draft>();
  readonly input = signal(EMPTY_INPUT);
  readonly #key: string;

  private constructor(key: string) {
    this.#key = key;
    if (!isPrivate) this.input.value = { ...EMPTY_INPUT, text: localStorage.getItem(key) ?? "" };
  }

  static getOrCreate(locator: ConversationLocator): Draft {
    const key = `draft:${getConversationKey(locator)}`;
    const draft = Draft.#instances.get(key) ?? new Draft(key);
    Draft.#instances.set(key, draft);
    return draft;
  }

  update(changes: Partial<DraftInput>): void {
    this.input.value = { ...this.input.value, ...changes };
    if (isPrivate || changes.text === undefined) return;
    localStorage.removeItem(this.#key);
    try {
      if (changes.text) localStorage.setItem(this.#key, changes.text);
    } catch {
      // The text exceeds the storage quota, so it stays only in memory.
    }
  }

  addFiles(files: Iterable<File>): void {
    const addedFiles = [...files];
    this.update({ files: [...this.input.value.files, ...addedFiles] });
    for (const file of addedFiles) {
      void offerConversion(file, (converted) =>
        this.update({ files: this.input.value.files.map((other) => (other === file ? converted : other)) }),
      );
    }
  }

  /** Adds `context`, replacing any context with the same `part` and `url`. */
  addContext(context: PageContext): void {
    const otherContexts = this.input.value.contexts.filter(
      ({ part, url }) => part !== context.part || url !== context.url,
    );
    this.update({ contexts: [...otherContexts, context] });
  }

  take(): DraftInput {
    const previousInput = this.input.value;
    this.update(EMPTY_INPUT);
    return previousInput;
  }

  /** Prepends input that was not sent to the current input. */
  restoreInput({ text, files, contexts }: DraftInput): void {
    const currentInput = this.input.value;
    this.update({
      text: [text, currentInput.text].filter(Boolean).join("\n"),
      files: [...files, ...currentInput.files],
      contexts: [...contexts, ...currentInput.contexts],
    });
  }
}
