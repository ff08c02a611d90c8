// Translates a formatted English message by finding the template that produced it. It uses no browser API.

/**
 * Translations by English template. `{0}` marks a value, which is copied unchanged. In a translation, `{0:t}` marks a
 * value that is itself a message, and is translated too.
 */
export type Translations = Readonly<Record<string, string>>;

interface MessageTemplate {
  /** The literal text around the placeholders. Its length is the placeholder count plus one. */
  literals: string[];
  translation: string;
  literalLength: number;
  /** Whether the template has no words and only joins other messages: `{0}. {1}`. */
  isConnector: boolean;
  /** Whether the template is short enough to match a server's text by chance: `{0} must be {1}.` */
  isGeneric: boolean;
}

interface TemplateMatch {
  text: string;
  /**
   * The number of characters matched by template literals. Of several matches, the one with the highest value is used.
   */
  literalLength: number;
}

const PLACEHOLDER = /\{(\d+)(:t)?\}/g;
/** Bounds the search for one message, whose values can contain any number of a template's separators. */
const MAX_STEPS = 2_000;
const CHARS_PER_STEP = 500;
const MAX_DEPTH = 12;
const MAX_GENERIC_LENGTH = 12;

function parseTemplate([english, translation]: [string, string]): MessageTemplate {
  const literals = english.split(/\{\d+\}/);
  const text = literals.join("");
  const isConnector = !/[a-z]/i.test(text);
  const isGeneric = !isConnector && literals[0] === "" && text.length <= MAX_GENERIC_LENGTH;
  return { literals, translation, literalLength: text.length, isConnector, isGeneric };
}

/** A memoized backtracking search for the templates that best match one message. */
class TemplateSearch {
  readonly #templates: readonly MessageTemplate[];
  readonly #matches = new Map<string, TemplateMatch | undefined>();
  #stepCount = 0;

  constructor(templates: readonly MessageTemplate[]) {
    this.#templates = templates;
  }

  findMatch(text: string, depth: number): TemplateMatch | undefined {
    if (this.#matches.has(text) || depth > MAX_DEPTH) return this.#matches.get(text);
    this.#matches.set(text, undefined);
    let bestMatch: TemplateMatch | undefined;
    for (const match of this.#listMatches(text, depth)) {
      if (match && match.literalLength > (bestMatch?.literalLength ?? 0)) bestMatch = match;
    }
    this.#matches.set(text, bestMatch);
    return bestMatch;
  }

  *#listMatches(text: string, depth: number): Generator<TemplateMatch | undefined> {
    for (const template of this.#templates) {
      const { literals, isGeneric } = template;
      if (isGeneric && depth > 0) continue;
      const [prefix = ""] = literals;
      if (!text.startsWith(prefix) || !text.endsWith(literals.at(-1) ?? "")) continue;
      for (const values of this.#splitValues(text.slice(prefix.length), literals.slice(1))) {
        // The first value of a generic template must be a name, not a preceding clause.
        if (!isGeneric || !/[:.] /.test(values[0] ?? "")) yield this.#fillTemplate(template, values, depth);
      }
    }
    // The core also appends one message to another.
    for (const [first, second] of this.#splitValues(text, [". ", ""])) {
      const head = this.findMatch(`${first}.`, depth + 1);
      const tail = head && this.findMatch(second ?? "", depth + 1);
      yield head && tail && { text: head.text + tail.text, literalLength: head.literalLength + tail.literalLength };
    }
  }

  /** Yields every split of `text` into values, each followed by the corresponding item of `separators`. */
  *#splitValues(text: string, [separator, ...rest]: string[]): Generator<string[]> {
    if (separator === undefined) {
      if (text === "") yield [];
    } else if (rest.length === 0) {
      if (text.endsWith(separator)) yield [text.slice(0, text.length - separator.length)];
    } else {
      for (let index = text.indexOf(separator); index >= 0 && this.#stepCount < MAX_STEPS;) {
        this.#stepCount += Math.ceil(text.length / CHARS_PER_STEP);
        for (const values of this.#splitValues(text.slice(index + separator.length), rest)) {
          yield [text.slice(0, index), ...values];
        }
        index = index < text.length ? text.indexOf(separator, index + 1) : -1;
      }
    }
  }

  #fillTemplate(template: MessageTemplate, values: string[], depth: number): TemplateMatch | undefined {
    let { literalLength } = template;
    let isComplete = true;
    const text = template.translation.replace(PLACEHOLDER, (_, index: string, isMessage?: string) => {
      const value = values[Number(index)] ?? "";
      if (!isMessage) return value;
      const match = this.findMatch(value.trim(), depth + 1);
      isComplete &&= match !== undefined;
      literalLength += match?.literalLength ?? 0;
      return match?.text ?? value;
    });
    return isComplete || !template.isConnector ? { text, literalLength } : undefined;
  }
}

/** Returns a function that translates a message, or returns it unchanged if no template produced it. */
export function createTranslator(translations: Translations): (message: string) => string {
  // The most specific come first, so that they are tried before `MAX_STEPS` is reached.
  const templates = Object.entries(translations)
    .map(parseTemplate)
    .sort((a, b) => b.literalLength - a.literalLength);
  return (message) => new TemplateSearch(templates).findMatch(message.trim(), 0)?.text ?? message;
}
