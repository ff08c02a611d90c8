import { Decoration, type EditorView, MatchDecorator, ViewPlugin } from "@codemirror/view";
import { useRef } from "preact/hooks";
import { PAGE_VARIABLE_KEYS, PLACEHOLDER_PATTERN } from "../../../protocol/constants";
import { Button, CodeEditor } from "../../../ui";
import { t } from "./i18n";
import { describeSources } from "./page-variables";

export interface TemplateFieldProps {
  value: string;
  onChange: (template: string) => void;
  onSave: () => void;
  error?: string;
}

const placeholderDecorator = new MatchDecorator({
  regexp: new RegExp(PLACEHOLDER_PATTERN, "gu"),
  decoration: Decoration.mark({ class: "skill-placeholder" }),
});

const highlightPlugin = ViewPlugin.define(
  (view) => ({
    marks: placeholderDecorator.createDeco(view),
    update(update) {
      this.marks = placeholderDecorator.updateDeco(update, this.marks);
    },
  }),
  { decorations: (plugin) => plugin.marks },
);

export default function TemplateField(props: TemplateFieldProps) {
  const editor = useRef<EditorView>(null);

  function insertText(text: string) {
    editor.current?.dispatch(editor.current.state.replaceSelection(text));
    editor.current?.focus();
  }

  return (
    <>
      <CodeEditor
        label={t("skillTemplate")}
        hint={t("skillTemplateHint")}
        height="200px"
        extensions={highlightPlugin}
        onReady={(view) => {
          editor.current = view;
        }}
        {...props}
      />
      <fieldset class="field">
        <legend class="field-label">{t("skillVariables")}</legend>
        <div class="row tight">
          {PAGE_VARIABLE_KEYS.map(([variable, key]) => (
            <Button
              key={key}
              small
              class="mono"
              title={describeSources([variable])}
              onClick={() => insertText(`{{${key}}}`)}
            >
              {`{{${key}}}`}
            </Button>
          ))}
        </div>
        <p class="field-notes muted">{t("skillVariablesHint")}</p>
      </fieldset>
    </>
  );
}
