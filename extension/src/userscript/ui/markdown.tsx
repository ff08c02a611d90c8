import { render } from "preact";
import { assertArgument, createError } from "../../protocol/errors";
import { ALLOWED_ATTRIBUTES, ALLOWED_ELEMENTS, createBlockRenderer } from "../../ui/markdown/block-renderer";
import { BlockStream } from "../../ui/markdown/block-stream";
import { createElement } from "./element";

const MIN_RENDER_INTERVAL_MS = 16;
/** The delay before a render, as a multiple of the last render's duration. It bounds the share of time spent. */
const RENDER_INTERVAL_FACTOR = 10;

const sanitizer = new Sanitizer({ elements: ALLOWED_ELEMENTS, attributes: ALLOWED_ATTRIBUTES });

const renderBlock = createBlockRenderer({
  // Unlike the parsers that DOMPurify uses, `setHTML` is exempt from the page's Trusted Types policy.
  sanitizeHtml(html) {
    const container = createElement("div");
    container.setHTML(html, { sanitizer });
    return container;
  },
  CodeBlock: ({ text }) => (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a scrollable region must be focusable
    <pre tabIndex={0}>
      <code>{text}</code>
    </pre>
  ),
  Formula: ({ source }) => <span class="pre-wrap">{source}</span>,
});

/** The text of one `renderMarkdown` call, and the element that displays it. */
class MarkdownView {
  readonly element = createElement("div", { className: "markdown", dir: "auto", ariaBusy: "true" });
  text = "";
  readonly #literalValues = new Set<string>();
  #stream: BlockStream | undefined;
  #timer: number | undefined;
  #renderDurationMs = 0;

  append(chunk: CAT.StreamChunk | string): void {
    if (typeof chunk === "string") this.text += chunk;
    else this.#applyChunk(chunk);
    const delayMs = Math.max(MIN_RENDER_INTERVAL_MS, RENDER_INTERVAL_FACTOR * this.#renderDurationMs);
    this.#timer ??= setTimeout(() => this.#render(), delayMs);
  }

  finish(): void {
    this.element.ariaBusy = null;
    this.#render();
  }

  #applyChunk(chunk: CAT.StreamChunk): void {
    switch (chunk.type) {
      case "content_delta":
        this.text += chunk.content;
        for (const value of chunk.restoredValues ?? []) {
          if (!this.#literalValues.has(value)) this.#stream = undefined;
          this.#literalValues.add(value);
        }
        break;
      case "new_message":
        if (this.text) this.text += "\n\n";
        break;
      case "sync":
        this.text = chunk.streamingMessage?.content ?? "";
        break;
      case "done":
        // A command's reply has no deltas.
        this.text ||= chunk.content ?? "";
        break;
      case "error": {
        const { error: message, ...details } = chunk;
        throw Object.assign(createError(chunk.errorCode, message), details);
      }
    }
  }

  #render(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const startTime = performance.now();
    this.#stream ??= new BlockStream(renderBlock, [...this.#literalValues]);
    render(this.#stream.render(this.text), this.element);
    this.#renderDurationMs = performance.now() - startTime;
  }
}

/** The latest call's view for each target. */
const currentViews = new WeakMap<Element, MarkdownView>();

export const renderMarkdown: CAT.Ui["renderMarkdown"] = async (target, input) => {
  assertArgument(typeof target?.replaceChildren === "function", 'renderMarkdown: "target" must be an element.');
  const view = new MarkdownView();
  currentViews.set(target, view);
  // A string is rendered before this function returns.
  const source = typeof input === "string" ? input : await input;
  assertArgument(
    typeof source === "string" || typeof source?.[Symbol.asyncIterator] === "function",
    'renderMarkdown: "source" must be a string or an async iterable, such as the result of chatStream.',
  );
  const isCurrent = () => currentViews.get(target) === view;
  if (isCurrent()) target.replaceChildren(view.element);
  try {
    if (typeof source === "string") view.append(source);
    else {
      for await (const chunk of source) {
        // Leaving the loop cancels the turn.
        if (!isCurrent()) break;
        assertArgument(
          typeof chunk === "string" || typeof chunk?.type === "string",
          'renderMarkdown: "source" must yield strings or the chunks of chatStream. Decode bytes to text first.',
        );
        view.append(chunk);
      }
    }
  } finally {
    view.finish();
  }
  return view.text;
};
