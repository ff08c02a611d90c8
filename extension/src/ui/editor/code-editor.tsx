import { Compartment, type Extension, Transaction } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type FieldProps, useControl } from "../form/field";
import { BASE_EXTENSIONS, createModeExtensions, type EditorLanguage } from "./setup";

export interface CodeEditorProps extends FieldProps {
  value: string;
  onChange?: (value: string) => void;
  language?: EditorLanguage;
  readOnly?: boolean;
  /** A CSS length. Without it the editor grows with its text. */
  height?: string;
  /** Must be referentially stable between renders, because a new value reconfigures the editor. */
  extensions?: Extension;
  /** Called on Ctrl+S or ⌘S. */
  onSave?: () => void;
  /** Receives the `EditorView` once it is created, for example to move the cursor. */
  onReady?: (view: EditorView) => void;
}

const settingsCompartment = new Compartment();

export default function CodeEditor(props: CodeEditorProps) {
  const { label, value, language = "plain", readOnly = false, height, extensions } = props;
  const { control, helpText } = useControl(props);
  const { "aria-describedby": describedBy = "", "aria-invalid": isInvalid = false } = control;
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latestProps = useRef(props);
  latestProps.current = props;
  /** The document text that was last received from or reported to the parent component. */
  const currentText = useRef(value);

  useLayoutEffect(() => {
    const changeListener = EditorView.updateListener.of(({ docChanged, transactions, state }) => {
      if (!docChanged || transactions.some((change) => change.annotation(Transaction.remote))) return;
      currentText.current = state.doc.toString();
      latestProps.current.onChange?.(currentText.current);
    });
    const handleSave = () => {
      latestProps.current.onSave?.();
      return latestProps.current.onSave !== undefined;
    };
    view.current = new EditorView({
      parent: parent.current ?? undefined,
      doc: currentText.current,
      extensions: [
        settingsCompartment.of([]),
        BASE_EXTENSIONS,
        changeListener,
        keymap.of([{ key: "Mod-s", run: handleSave }]),
      ],
    });
    latestProps.current.onReady?.(view.current);
    return () => view.current?.destroy();
  }, []);

  useLayoutEffect(() => {
    const attributes = EditorView.contentAttributes.of({
      "aria-label": label,
      "aria-describedby": describedBy,
      "aria-invalid": String(isInvalid),
      tabindex: "0",
    });
    view.current?.dispatch({
      effects: settingsCompartment.reconfigure([
        extensions ?? [],
        createModeExtensions(language, readOnly),
        attributes,
      ]),
    });
  }, [label, describedBy, isInvalid, language, readOnly, extensions]);

  useLayoutEffect(() => {
    if (value === currentText.current) return;
    currentText.current = value;
    view.current?.dispatch({
      changes: { from: 0, to: view.current.state.doc.length, insert: value },
      annotations: Transaction.remote.of(true),
    });
  }, [value]);

  return (
    <div class="field">
      {!props.hideLabel && <span class="field-label">{label}</span>}
      <div ref={parent} class="code-editor" style={{ "--editor-height": height }} />
      {helpText}
    </div>
  );
}
