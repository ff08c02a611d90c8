import { EditorView } from "@codemirror/view";
import { CircleAlert, FileCode, Radar } from "lucide-preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { ScriptBase, ScriptDetail } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  Badge,
  Banner,
  Button,
  Checkbox,
  CodeEditor,
  getErrorMessage,
  isConflict,
  showErrorToast,
  showSuccessToast,
  tCommon,
  translateMessage,
} from "../../../ui";
import { redirectTo } from "../router";
import { completions } from "./completions";
import { getDraft, NEW_SCRIPT_ID, setDraft } from "./drafts";
import { t } from "./i18n";
import { canWatchFiles, getWatcher, watchFile, watchUrl } from "./source-watcher";
import { createSyntaxCheck, type SyntaxErrorLocation } from "./syntax-check";
import { UrlDialog } from "./url-dialog";

const NEW_SCRIPT_TEMPLATE = `// ==UserScript==
// @name         ${t("scriptNew")}
// @version      1.0
// @description  ${t("scriptTemplateDescription")}
// @match        https://example.com/*
// @grant        none
// ==/UserScript==

`;
/** Distinguishes this page's saves from those of other pages. */
const EDIT_SESSION_ID = crypto.randomUUID();

/** Pasting a complete script replaces the unmodified template, to avoid two metadata blocks. */
const templatePasteHandler = EditorView.domEventHandlers({
  paste(event, view) {
    const isScript = /==UserScript==/i.test(event.clipboardData?.getData("text/plain") ?? "");
    const { doc } = view.state;
    if (isScript && doc.toString() === NEW_SCRIPT_TEMPLATE)
      view.dispatch({ selection: { anchor: 0, head: doc.length } });
  },
});

function goToLine(view: EditorView, lineNumber: number) {
  const { from, to } = view.state.doc.line(Math.max(1, Math.min(Math.floor(lineNumber), view.state.doc.lines)));
  view.dispatch({ selection: { anchor: from, head: to }, effects: EditorView.scrollIntoView(from, { y: "center" }) });
  view.focus();
}

function WatchButton({ id, disabled }: { id: string; disabled: boolean }) {
  const [isDialogOpen, setDialogOpen] = useState(false);
  const closeDialog = () => setDialogOpen(false);
  return (
    <>
      <Button icon={Radar} disabled={disabled} onClick={() => setDialogOpen(true)}>
        {t("scriptFollowOpen")}
      </Button>
      {isDialogOpen && (
        <UrlDialog
          title={t("scriptFollowTitle")}
          hint={t("scriptFollowHint")}
          placeholder="http://localhost:5173/script.user.js"
          submitLabel={t("scriptFollow")}
          onSubmit={(url) => watchUrl(id, url)}
          onClose={closeDialog}
        >
          {canWatchFiles() && (
            <Button icon={FileCode} onClick={() => watchFile(id).then(closeDialog)}>
              {tCommon("uiChooseFile")}
            </Button>
          )}
        </UrlDialog>
      )}
    </>
  );
}

interface CodeTabProps {
  /** `undefined` for a new script. */
  detail?: ScriptDetail;
  line?: number;
  refresh?: () => Promise<void>;
}

export function CodeTab({ detail, line, refresh }: CodeTabProps) {
  const id = detail?.script.id ?? NEW_SCRIPT_ID;
  const savedSource = detail?.source ?? NEW_SCRIPT_TEMPLATE;
  const currentBase = detail && { id, updatetime: detail.script.updatetime };
  const [draft, watcher] = [getDraft(id), getWatcher(id)];
  const [saveError, setSaveError] = useState<unknown>();
  const [isSaving, setSaving] = useState(false);
  const [syntaxError, setSyntaxError] = useState<SyntaxErrorLocation>();
  const extensions = useMemo(() => [completions, templatePasteHandler, createSyntaxCheck(setSyntaxError)], []);
  const editor = useRef<EditorView>(null);

  function handleReady(view: EditorView) {
    editor.current = view;
    if (line) goToLine(view, line);
  }

  function updateDraft(source: string) {
    setDraft(id, source === savedSource ? undefined : { source, base: getDraft(id)?.base ?? currentBase });
  }

  async function storeSource(base: ScriptBase | undefined) {
    const source = getDraft(id)?.source ?? savedSource;
    const script = await core.call("scripts.save", { source, base, editSessionId: EDIT_SESSION_ID });
    await refresh?.();
    // The user may have edited the source while the save fetched the dependencies.
    const latestSource = getDraft(id)?.source ?? source;
    setDraft(id, undefined);
    if (latestSource !== source)
      setDraft(script.id, { source: latestSource, base: { id: script.id, updatetime: script.updatetime } });
    showSuccessToast(t("scriptSaved"));
    if (!detail) redirectTo("scripts", "edit", script.id);
  }

  function saveScript(base = getDraft(id)?.base ?? currentBase) {
    if (isSaving || watcher) return;
    setSaving(true);
    setSaveError(undefined);
    storeSource(base)
      .catch(setSaveError)
      .finally(() => setSaving(false));
  }

  function discardDraft() {
    setDraft(id, undefined);
    setSaveError(undefined);
    showSuccessToast(tCommon("uiDiscarded"), { label: tCommon("uiUndo"), run: () => setDraft(id, draft) });
  }

  const overwriteButton = isConflict(saveError) && (
    <Button small onClick={() => saveScript(currentBase)}>
      {tCommon("uiOverwrite")}
    </Button>
  );
  const stopButton = (
    <Button small onClick={watcher?.stop}>
      {t("scriptFollowStop")}
    </Button>
  );
  const warnings = detail?.script.metadata.warnings ?? [];
  return (
    <>
      {watcher ? (
        <Banner
          tone={watcher.error ? "warning" : "info"}
          title={t("scriptFollowing", watcher.name)}
          actions={stopButton}
        >
          {watcher.error ?? t("scriptFollowingHint")}
        </Banner>
      ) : (
        <div class="row">
          <Button variant="primary" busy={isSaving} onClick={() => saveScript()}>
            {tCommon("uiSave")}
          </Button>
          {draft && <Button onClick={discardDraft}>{tCommon("uiDiscard")}</Button>}
          {draft && <Badge tone="warning">{tCommon("uiUnsaved")}</Badge>}
          <span class="grow script-syntax-error" role="status">
            {syntaxError && (
              <Button
                variant="ghost"
                small
                icon={CircleAlert}
                onClick={() => editor.current && goToLine(editor.current, syntaxError.line)}
              >
                <span class="truncate">{t("scriptLineProblem", syntaxError.line, syntaxError.message)}</span>
              </Button>
            )}
          </span>
          {detail && <WatchButton id={id} disabled={draft !== undefined} />}
        </div>
      )}
      {watcher && (
        <Checkbox
          label={t("scriptFollowReload")}
          value={detail?.settings.reloadsTabs ?? false}
          onChange={(enabled) => core.call("scripts.setReloadsTabs", { id, enabled }).catch(showErrorToast)}
        />
      )}
      {saveError !== undefined && (
        <Banner tone="danger" title={t("scriptNotSaved")} actions={overwriteButton}>
          {getErrorMessage(saveError)}
        </Banner>
      )}
      <CodeEditor
        label={tCommon("uiCode")}
        hideLabel
        language="javascript"
        height={`max(280px, 100vh - ${watcher ? 380 : 310}px)`}
        value={draft?.source ?? savedSource}
        readOnly={watcher !== undefined}
        extensions={extensions}
        onChange={updateDraft}
        onSave={() => saveScript()}
        onReady={handleReady}
      />
      {warnings.length > 0 && (
        <Banner tone="warning" title={t("scriptWarnings")}>
          <ul class="script-points">
            {warnings.map(({ line, text }) => (
              <li key={`${line}:${text}`}>{t("scriptLineProblem", line, translateMessage(text))}</li>
            ))}
          </ul>
        </Banner>
      )}
    </>
  );
}
