// Converts a block token to Preact nodes, for the extension's pages and for `CAT.ui`.
import type { Token } from "marked";
import { type ComponentChildren, Fragment, type FunctionComponent, h } from "preact";
import { SAFE_URL } from "./literal-tokens.ts";
import { splitBlock } from "./long-block";
import { renderHtml } from "./parser.ts";
import { restoreText, splitFormulas } from "./protect.ts";

/** No allowed element or attribute can load anything. */
export const ALLOWED_ELEMENTS =
  "p br hr h1 h2 h3 h4 h5 h6 strong em del a code pre blockquote ul ol li table thead tbody tr th td".split(" ");
export const ALLOWED_ATTRIBUTES = ["href", "title", "start", "value", "align", "class"];

/** Selects the parent of a list's items or a table's rows. */
const ITEM_CONTAINER_SELECTOR = "ul, ol, tbody";

/**
 * Returns Preact nodes rather than HTML, so that a streaming block is patched in place and its text selection is
 * preserved. `getChunkView` may return a cached view instead of calling `render`.
 */
export type BlockRenderer = (
  token: Token,
  getChunkView: (key: string, render: () => ComponentChildren) => ComponentChildren,
) => ComponentChildren;

interface RendererOptions {
  /** Parses `html`, and retains only `ALLOWED_ELEMENTS` and `ALLOWED_ATTRIBUTES`. */
  sanitizeHtml(html: string): ParentNode | null;
  CodeBlock: FunctionComponent<{ text: string; label?: string }>;
  Formula: FunctionComponent<{ source: string }>;
}

/** Returns replacement children for `element`, or `undefined` to keep its own. */
type ChildrenOverride = (element: Element) => ComponentChildren[] | undefined;

export function createBlockRenderer({ sanitizeHtml, CodeBlock, Formula }: RendererOptions): BlockRenderer {
  function renderNode(node: Node, overrideChildren?: ChildrenOverride): ComponentChildren {
    if (!(node instanceof Element)) {
      const segments = splitFormulas(node.textContent ?? "");
      return segments.map((text, index) => (index % 2 === 0 ? text : <Formula key={index} source={text} />));
    }
    if (node.localName === "code") return <code>{restoreText(node.textContent)}</code>;
    if (node.localName === "pre") {
      const language = node.firstElementChild?.className.replace("language-", "");
      return <CodeBlock text={restoreText(node.textContent).replace(/\n$/, "")} label={language} />;
    }
    const attributes = Object.fromEntries([...node.attributes].map(({ name, value }) => [name, value]));
    const children = overrideChildren?.(node) ?? renderChildNodes(node, overrideChildren);
    switch (node.localName) {
      case "a":
        if (!SAFE_URL.test(attributes.href ?? "")) return children;
        return (
          <a href={attributes.href} title={attributes.href} target="_blank" rel="noopener noreferrer">
            {children}
          </a>
        );
      case "table":
        return h("div", { class: "table", tabIndex: 0 }, h("table", null, children));
      case "li":
        // A long number would be cut off at the edge of the list's padding.
        return h("li", { ...attributes, style: { "--digit-count": attributes.value?.length } }, children);
      default:
        return h(node.localName, attributes, children);
    }
  }

  function renderChildNodes(parent: Node | null | undefined, overrideChildren?: ChildrenOverride): ComponentChildren[] {
    return [...(parent?.childNodes ?? [])].map((node) => renderNode(node, overrideChildren));
  }

  return (token, getChunkView) => {
    const chunks = splitBlock(token);
    const views = chunks.map((chunk) =>
      getChunkView(chunk.key, () =>
        h(
          Fragment,
          null,
          renderChildNodes(sanitizeHtml(renderHtml(chunk.token))?.querySelector(ITEM_CONTAINER_SELECTOR)),
        ),
      ),
    );
    // The first chunk supplies the outer elements, such as the table header, and the views of all chunks are inserted
    // into them.
    const overrideChildren: ChildrenOverride = (element) =>
      chunks.length > 0 && element.matches(ITEM_CONTAINER_SELECTOR) ? views : undefined;
    return h(Fragment, null, renderChildNodes(sanitizeHtml(renderHtml(chunks[0]?.token ?? token)), overrideChildren));
  };
}
