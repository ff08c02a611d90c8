import { assertArgument } from "../../protocol/errors";
import markdownCss from "../../ui/markdown/markdown.css" with { type: "text" };
import { attachPopover } from "./attachment";
import { createElement } from "./element";
import { addTrustedClickListener, isolateEvents } from "./event-isolation";
import { enableMoving } from "./moving";
import panelCss from "./panel.css" with { type: "text" };
import { checkPanelOptions } from "./panel-options";

const LABELS = navigator.language.startsWith("zh")
  ? { panel: "用户脚本面板", close: "关闭", move: "拖动或用方向键移动" }
  : { panel: "Userscript panel", close: "Close", move: "Move by dragging or with the arrow keys" };

/** A constructed stylesheet is exempt from the page's CSP. */
function createStyleSheet(css: string): CSSStyleSheet {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  return sheet;
}

/** In a layer, so that a script's rules override these regardless of specificity. */
const DEFAULT_SHEET = createStyleSheet(`@layer { ${markdownCss} ${panelCss} }`);

const createIconButton = (className: string, label: string) =>
  createElement("button", { className, title: label, ariaLabel: label });

export class Panel implements CAT.Panel {
  readonly body = createElement("div", { className: "panel-body" });
  readonly #root = createElement("div").attachShadow({ mode: "closed" });
  readonly #heading = createElement("h2", { className: "panel-title", dir: "auto" });
  readonly #moveButton = createIconButton("panel-move", LABELS.move);
  readonly #closeButton = createIconButton("panel-close", LABELS.close);
  readonly #header = createElement(
    "div",
    { className: "panel-header" },
    this.#moveButton,
    this.#heading,
    this.#closeButton,
  );
  readonly #footer = createElement("div", { className: "panel-footer" });
  readonly #frame = createElement("div", { className: "panel", popover: "manual", role: "dialog" });
  readonly #onClose: (() => void) | undefined;
  #controller = new AbortController();
  #isOpen = false;
  /** The page's element that had the focus before the panel received it. */
  #previousFocus: HTMLElement | null = null;

  constructor(options: CAT.PanelOptions = {}) {
    checkPanelOptions(options);
    const { title = "", position = "bottom-right", width = 360, theme = "auto", css, open = true, onClose } = options;
    this.#onClose = onClose;
    this.title = title;

    this.#frame.append(this.#header, this.body, this.#footer);
    Object.assign(this.#frame.dataset, { position, theme });
    this.#frame.style.setProperty("--margay-width", `${width}px`);
    this.#root.adoptedStyleSheets = [DEFAULT_SHEET];
    this.#root.append(this.#frame);
    if (css) this.addStyle(css);

    if (open) this.show();
  }

  get title(): string {
    return this.#heading.textContent;
  }

  set title(title: string) {
    this.#heading.textContent = title;
    this.#frame.ariaLabel = title || LABELS.panel;
  }

  get isOpen(): boolean {
    return this.#isOpen;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  show(): void {
    if (this.#isOpen) return;
    this.#isOpen = true;
    if (this.signal.aborted) this.#controller = new AbortController();
    const { signal } = this;
    enableMoving(this.#frame, this.#header, this.#moveButton, signal);
    isolateEvents(this.#root, signal);
    this.#closeButton.addEventListener("click", () => this.close(), { signal });
    this.#frame.addEventListener("keydown", this.#closeOnEscape, { signal });
    this.#frame.addEventListener("focusin", this.#recordPreviousFocus, { signal });
    attachPopover(this.#root.host, this.#frame, signal, () => this.close());
  }

  close(): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    if (this.#root.activeElement) this.#previousFocus?.focus({ preventScroll: true });
    this.#controller.abort();
    this.#onClose?.();
  }

  addStyle(css: string): void {
    assertArgument(typeof css === "string", 'addStyle: "css" must be a string.');
    this.#root.adoptedStyleSheets = [...this.#root.adoptedStyleSheets, createStyleSheet(css)];
  }

  addButton(label: string, onClick: (event: MouseEvent) => unknown): HTMLButtonElement {
    assertArgument(typeof onClick === "function", 'addButton: "onClick" must be a function.');
    const button = createElement("button", {}, label);
    addTrustedClickListener(button, onClick);
    return this.#footer.appendChild(button);
  }

  readonly #closeOnEscape = (event: KeyboardEvent) => {
    if (event.key !== "Escape" || event.defaultPrevented || event.isComposing) return;
    // The key would also close a dialog of the page.
    event.preventDefault();
    this.close();
  };

  readonly #recordPreviousFocus = ({ relatedTarget }: FocusEvent) => {
    const element = relatedTarget as HTMLElement | null;
    if (!this.#frame.contains(element)) this.#previousFocus = element;
  };
}
