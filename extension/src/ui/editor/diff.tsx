import { unifiedMergeView } from "@codemirror/merge";
import { EditorState } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { useMemo } from "preact/hooks";
import { t } from "../i18n";
import CodeEditor from "./code-editor";

export interface CodeDiffProps {
  label: string;
  before: string;
  after: string;
}

export default function CodeDiff({ label, before, after }: CodeDiffProps) {
  const extensions = useMemo(
    () => [
      unifiedMergeView({ original: before, mergeControls: false, collapseUnchanged: {} }),
      EditorState.phrases.of({ "$ unchanged lines": t("uiEditorUnchanged", "$") }),
      // Wrap lines, so that horizontal overflow cannot hide a change.
      EditorView.lineWrapping,
    ],
    [before],
  );
  return <CodeEditor label={label} hideLabel readOnly language="javascript" value={after} extensions={extensions} />;
}
