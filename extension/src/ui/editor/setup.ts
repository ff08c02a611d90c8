import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { javascript } from "@codemirror/lang-javascript";
import { json } from "@codemirror/lang-json";
import { bracketMatching, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, highlightActiveLine, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { t } from "../i18n";

export type EditorLanguage = "javascript" | "json" | "plain";

export const BASE_EXTENSIONS: Extension = [
  history(),
  highlightSpecialChars(),
  search({ top: true }),
  syntaxHighlighting(classHighlighter),
  keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap, ...searchKeymap]),
  EditorState.phrases.of({
    Find: t("uiEditorFind"),
    Replace: t("uiEditorReplace"),
    replace: t("uiEditorReplace"),
    "replace all": t("uiEditorReplaceAll"),
    next: t("uiEditorNext"),
    previous: t("uiEditorPrevious"),
    all: t("uiEditorAll"),
    "match case": t("uiEditorMatchCase"),
    regexp: t("uiEditorRegexp"),
    "by word": t("uiEditorByWord"),
    close: t("uiClose"),
  }),
];

export function createModeExtensions(language: EditorLanguage, readOnly: boolean): Extension {
  const createLanguageSupport = { javascript, json, plain: undefined }[language];
  const displayExtensions = createLanguageSupport
    ? [createLanguageSupport(), lineNumbers(), bracketMatching()]
    : EditorView.lineWrapping;
  if (readOnly) return [displayExtensions, EditorState.readOnly.of(true)];
  return [
    displayExtensions,
    autocompletion(),
    createLanguageSupport ? [closeBrackets(), indentOnInput(), highlightActiveLine()] : [],
    // Tab indents only in JavaScript, where Escape followed by Tab moves focus out of the editor.
    language === "javascript" ? keymap.of([indentWithTab]) : [],
  ];
}
