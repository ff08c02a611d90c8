import { createLazyComponent } from "../lazy";
import type { CodeEditorProps } from "./code-editor";
import type { CodeDiffProps } from "./diff";
import "./editor.css";

/** A lazily loaded CodeMirror editor. Import its packages, for `extensions`, only from lazily loaded modules. */
export const CodeEditor = createLazyComponent<CodeEditorProps>(
  () => import("./code-editor"),
  () => <div class="code-editor" />,
);

/** A unified diff of two script sources. Change its `key` when `before` changes. */
export const CodeDiff = createLazyComponent<CodeDiffProps>(
  () => import("./diff"),
  () => <div class="code-editor" />,
);
