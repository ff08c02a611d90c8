import { createLazyComponent } from "../lazy";
import type { MarkdownProps } from "./markdown";
import "./markdown.css";

/** Renders untrusted Markdown with sanitization. To stream, re-render it with the longer `text`. */
export const Markdown = createLazyComponent(
  () => import("./markdown"),
  ({ text }: MarkdownProps) => (
    <div class="markdown pre-wrap" aria-busy>
      {text.slice(0, 2000)}
    </div>
  ),
);
