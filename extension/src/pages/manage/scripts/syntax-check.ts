import { type Diagnostic, linter, lintGutter } from "@codemirror/lint";
import type { Extension } from "@codemirror/state";
import type { EditorView } from "@codemirror/view";

/** Parsing runs on the page's thread, at about 10 MB a second. */
const MAX_CHECKED_CHARS = 2_000_000;
const DEBOUNCE_MS = 400;

export interface SyntaxErrorLocation {
  line: number;
  message: string;
}

/** Marks the first syntax error in the editor, and passes it to `onResult` after each check. */
export function createSyntaxCheck(onResult: (error: SyntaxErrorLocation | undefined) => void): Extension {
  async function findDiagnostics({ state: { doc } }: EditorView): Promise<Diagnostic[]> {
    const { findSyntaxError } = await import("../../../ui/editor/syntax-errors");
    const diagnostic = doc.length <= MAX_CHECKED_CHARS ? findSyntaxError(doc.toString()) : undefined;
    if (!diagnostic) {
      onResult(undefined);
      return [];
    }
    const { offset, message } = diagnostic;
    const line = doc.lineAt(offset);
    onResult({ line: line.number, message });
    return [{ from: offset, to: Math.min(offset + 1, line.to), severity: "error", message }];
  }
  return [linter(findDiagnostics, { delay: DEBOUNCE_MS }), lintGutter()];
}
