import DOMPurify from "dompurify";
import { CodeBlock } from "../layout/code-block";
import { createLazyComponent } from "../lazy";
import { ALLOWED_ATTRIBUTES, ALLOWED_ELEMENTS, createBlockRenderer } from "./block-renderer";
import { SAFE_URL } from "./literal-tokens.ts";

const Formula = createLazyComponent(
  () => import("./formula"),
  ({ source }: { source: string }) => <span class="pre-wrap">{source}</span>,
);

const SANITIZER_CONFIG = {
  ALLOWED_TAGS: ALLOWED_ELEMENTS,
  ALLOWED_ATTR: ALLOWED_ATTRIBUTES,
  ADD_URI_SAFE_ATTR: ["start", "value", "align", "class"],
  ALLOWED_URI_REGEXP: SAFE_URL,
  RETURN_DOM_FRAGMENT: true as const,
};

/** The block renderer of the extension's pages. */
export const renderBlock = createBlockRenderer({
  sanitizeHtml: (html) => DOMPurify.sanitize(html, SANITIZER_CONFIG),
  CodeBlock,
  Formula,
});
