// The DOM actions that the core can run inside a web page.

export type PageAction =
  | { name: "read"; selector?: string; removeTags?: string[]; maxLength?: number }
  | { name: "click"; selector: string; trusted?: boolean }
  | { name: "fill"; selector: string; value: string; trusted?: boolean }
  | { name: "scroll"; direction: string; selector?: string }
  | { name: "describe"; selector: string }
  | { name: "measure"; area: { selector?: string; fullPage?: boolean } }
  | { name: "scrollTo"; corner: [number, number] }
  | { name: "monitor"; step: "start" | "peek" | "stop"; watcher: string };

type ActionByName<Name extends PageAction["name"]> = Extract<PageAction, { name: Name }>;

interface PageMonitor {
  dialogs: { type: string; message: string }[];
  addedNodes: object[];
  stop(): void;
}

export function runInPage(
  target: chrome.scripting.InjectionTarget,
  world: "MAIN" | "ISOLATED",
  origin: string,
  action: PageAction,
) {
  return chrome.scripting.executeScript({
    target,
    world,
    injectImmediately: true,
    func: performAction,
    args: [origin, action],
  });
}

/** This function is serialized into the page, so it must not reference outer variables. */
function performAction(origin: string, action: PageAction): { json: string } | { error: string } | null {
  const MAX_HTML_CHARS = 16_000_000;
  const MAX_CHANGE_COUNT = 200;
  const getTextPreview = (node: Node) => (node.textContent ?? "").trim().slice(0, 300);

  function findElement(selector: string): HTMLElement {
    const element = document.querySelector<HTMLElement>(selector);
    if (!element) throw new Error(`Nothing on the page matches ${selector}.`);
    return element;
  }

  function readHtml({ selector, removeTags, maxLength }: ActionByName<"read">) {
    if (selector) findElement(selector);
    const excludedSelectors = [
      "script",
      "style",
      "noscript",
      "svg",
      "template",
      "link[rel=stylesheet]",
      ...(removeTags ?? []),
    ];
    // In an inert document, a copy loads no images and runs no custom element code.
    const inertDocument = document.implementation.createHTMLDocument();
    const rootElements: Element[] = [];
    for (const match of document.querySelectorAll(selector || "html")) {
      if (!rootElements.at(-1)?.contains(match)) rootElements.push(match);
    }
    const parts = rootElements.map((original) => {
      const copy = inertDocument.importNode(original, true);
      for (const element of copy.querySelectorAll(excludedSelectors.join())) element.remove();
      return copy.outerHTML;
    });
    const fullHtml = parts.join("\n");
    const html = fullHtml.slice(0, Math.min(maxLength ?? MAX_HTML_CHARS, MAX_HTML_CHARS));
    const { title, URL: url } = document;
    return { title, url, html, truncated: html.length < fullHtml.length, totalLength: fullHtml.length };
  }

  function clickElement({ selector, trusted }: ActionByName<"click">) {
    const element = findElement(selector);
    if (trusted) {
      element.scrollIntoView({ block: "center" });
      const { x, y, width, height } = element.getBoundingClientRect();
      const eventInit = {
        bubbles: true,
        cancelable: true,
        composed: true,
        clientX: x + width / 2,
        clientY: y + height / 2,
      };
      for (const type of ["pointerover", "mouseover", "pointerdown", "mousedown", "pointerup", "mouseup"]) {
        element.dispatchEvent(new PointerEvent(type, eventInit));
      }
      element.focus();
    }
    // SVG and MathML elements have no `click`.
    if (element.click) element.click();
    else element.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, composed: true }));
  }

  /** Throws if `field` cannot hold `value`. A select, number or date field would otherwise become empty. */
  function validateFieldValue(field: HTMLInputElement, selector: string, value: string) {
    if (field.matches("input[type=checkbox], input[type=radio]"))
      throw new Error(`${selector} takes no text. Click it.`);
    if (!field.matches("input, select") || !value.trim()) return;
    if (Object.assign(field.cloneNode(true), { value }).value) return;
    const kind = field.matches("select") ? "has no option with" : `is a ${field.type} field, and cannot hold`;
    throw new Error(`${selector} ${kind} the value "${value.slice(0, 100)}".`);
  }

  function fillField({ selector, value, trusted }: ActionByName<"fill">) {
    const element = findElement(selector) as HTMLInputElement;
    if (!("value" in element || (element as HTMLElement).isContentEditable))
      throw new Error(`${selector} is not a field.`);
    validateFieldValue(element, selector, value);
    element.focus();
    if (element.isContentEditable) getSelection()?.selectAllChildren(element);
    else if (trusted) element.select?.();
    // `execCommand` fires native input events, which rich text editors require. It inserts at the caret, and a hidden
    // or disabled field cannot receive the focus.
    const focused = document.activeElement as HTMLElement | null;
    const canInsertText = element.isContentEditable
      ? focused?.isContentEditable && focused.contains(element)
      : trusted && focused === element && element.matches("input, textarea");
    const isInserted = canInsertText && document.execCommand("insertText", false, value);
    if (!isInserted) {
      element[element.isContentEditable ? "textContent" : "value"] = value;
      element.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true }));
    }
    element.dispatchEvent(new Event("change", { bubbles: true }));
    return { success: true };
  }

  function scrollContainer({ direction, selector }: ActionByName<"scroll">) {
    const container = selector ? findElement(selector) : (document.scrollingElement ?? document.documentElement);
    const step = container.clientHeight * 0.8;
    const top = {
      up: container.scrollTop - step,
      down: container.scrollTop + step,
      top: 0,
      bottom: container.scrollHeight,
    }[direction];
    if (typeof top !== "number") throw new Error('The direction must be "up", "down", "top" or "bottom".');
    container.scrollTo({ top, behavior: "instant" });
    const { scrollTop, scrollHeight, clientHeight } = container;
    return { scrollTop, scrollHeight, clientHeight, atBottom: scrollTop + clientHeight >= scrollHeight - 1 };
  }

  function describeElement({ selector }: ActionByName<"describe">) {
    const element = document.querySelector(selector);
    if (!element) return null;
    const [role, type] = ["role", "type"].map((name) => element.getAttribute(name) ?? undefined);
    return {
      selector,
      tag: element.localName,
      text: getTextPreview(element),
      role,
      type,
      visible: element.checkVisibility(),
    };
  }

  function measureArea({ area: { selector, fullPage } }: ActionByName<"measure">) {
    let area = fullPage
      ? [0, 0, innerWidth, document.documentElement.scrollHeight]
      : [scrollX, scrollY, innerWidth, innerHeight];
    if (selector) {
      const { x, y, width, height } = findElement(selector).getBoundingClientRect();
      area = [x + scrollX, y + scrollY, Math.min(width, innerWidth), height];
    }
    return { area, scroll: [scrollX, scrollY], viewport: [innerWidth, innerHeight] };
  }

  function scrollToPosition({ corner: [left, top] }: ActionByName<"scrollTo">) {
    window.scrollTo({ left, top, behavior: "instant" });
    return [scrollX, scrollY];
  }

  function startMonitor(): PageMonitor {
    const [dialogs, addedNodes]: [PageMonitor["dialogs"], object[]] = [[], []];
    const observer = new MutationObserver((mutations) => {
      for (const node of mutations.flatMap((mutation) => [...mutation.addedNodes])) {
        if (!(node instanceof Element) || addedNodes.length >= MAX_CHANGE_COUNT) continue;
        const [id, role, className] = ["id", "role", "class"].map((name) => node.getAttribute(name) ?? undefined);
        addedNodes.push({ tag: node.localName, id, role, class: className, text: getTextPreview(node) });
      }
    });
    observer.observe(document, { childList: true, subtree: true });
    const { alert, confirm, prompt } = window;
    for (const [type, dismissResult] of Object.entries({ alert: undefined, confirm: false, prompt: null })) {
      Reflect.set(window, type, (message = "") => {
        if (dialogs.length < MAX_CHANGE_COUNT) dialogs.push({ type, message: String(message) });
        return dismissResult;
      });
    }
    const stopMonitor = () => {
      observer.disconnect();
      Object.assign(window, { alert, confirm, prompt });
    };
    return { dialogs, addedNodes, stop: stopMonitor };
  }

  function controlMonitor({ step, watcher: monitorId }: ActionByName<"monitor">) {
    const key = Symbol.for(monitorId);
    const activeMonitor: PageMonitor | undefined = Reflect.get(window, key);
    const { dialogs = [], addedNodes = [] } = activeMonitor ?? {};
    const [dialogCount, nodeCount] = [dialogs.length, addedNodes.length];
    if (step === "peek") return { hasChanges: dialogCount + nodeCount > 0, dialogCount, nodeCount };
    activeMonitor?.stop();
    Reflect.set(window, key, step === "start" ? startMonitor() : undefined);
    return step === "stop" ? { dialogs, addedNodes } : null;
  }

  if (location.origin !== origin) return null;
  try {
    const runAction = {
      read: readHtml,
      click: clickElement,
      fill: fillField,
      scroll: scrollContainer,
      describe: describeElement,
      measure: measureArea,
      scrollTo: scrollToPosition,
      monitor: controlMonitor,
    }[action.name];
    const replaceLoneSurrogates = (_: string, part: unknown) => (typeof part === "string" ? part.toWellFormed() : part);
    return { json: JSON.stringify(runAction(action as never) ?? null, replaceLoneSurrogates) };
  } catch (error) {
    return { error: (error as Error).message };
  }
}
