import { CopyButton } from "../controls/copy-button";
import { t } from "../i18n";
import "./layout.css";

/** Monospace text with a Copy button. `label` is the language or another short title. */
export function CodeBlock({ text, label }: { text: string; label?: string }) {
  return (
    <div class="code-block">
      <div class="code-block-bar">
        <span class="truncate">{label || t("uiCode")}</span>
        <CopyButton text={text} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a scrollable region must be focusable */}
      <pre tabIndex={0}>
        <code>{text}</code>
      </pre>
    </div>
  );
}
