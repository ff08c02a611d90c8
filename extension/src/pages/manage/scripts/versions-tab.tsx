import { useState } from "preact/hooks";
import type { ScriptDetail, ScriptRevision } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  AsyncContent,
  Button,
  Card,
  CodeDiff,
  Dialog,
  formatDateTime,
  List,
  ListRow,
  Switch,
  showErrorToast,
  showSuccessToast,
  useCore,
} from "../../../ui";
import { t } from "./i18n";

function RevisionDiffDialog({
  detail,
  revision,
  onClose,
}: {
  detail: ScriptDetail;
  revision: ScriptRevision;
  onClose(): void;
}) {
  const revisionKey = { id: detail.script.id, savedAt: revision.savedAt };
  const revisionSource = useCore("scripts.getRevisionSource", revisionKey);

  async function restoreRevision() {
    await core.call("scripts.rollBack", revisionKey);
    onClose();
    showSuccessToast(t("scriptRolledBack"));
  }

  const title = t("scriptChangesSince", formatDateTime(revision.savedAt));
  const actions = (
    <Button variant="primary" onClick={restoreRevision}>
      {t("scriptRollBack")}
    </Button>
  );
  return (
    <Dialog wide title={title} actions={actions} onClose={onClose}>
      <AsyncContent resource={revisionSource}>
        {(before) => <CodeDiff label={title} before={before} after={detail.source} />}
      </AsyncContent>
    </Dialog>
  );
}

export function VersionsTab({ detail }: { detail: ScriptDetail }) {
  const { script, settings } = detail;
  const [selectedRevision, setSelectedRevision] = useState<ScriptRevision>();
  const setPinned = (pinned: boolean) =>
    core.call("scripts.setPinned", { id: script.id, pinned }).catch(showErrorToast);
  const formatVersion = (version: string) => (version ? t("scriptVersion", version) : t("scriptNoVersion"));
  const describeRevision = (time: number, edited: boolean) =>
    `${formatDateTime(time)} · ${t(edited ? "scriptLocalText" : "scriptPublishedText")}`;
  return (
    <>
      <Card>
        <Switch
          label={t("scriptAutoUpdate")}
          hint={t("scriptAutoUpdateHint")}
          value={!settings.pinned}
          onChange={(isAutoUpdateEnabled) => setPinned(!isAutoUpdateEnabled)}
        />
        {settings.url && <p class="muted pre-wrap">{t("scriptInstalledFrom", settings.url)}</p>}
      </Card>
      <List label={t("scriptVersions")}>
        <ListRow
          title={t("scriptPresent", formatVersion(script.metadata.version))}
          description={describeRevision(script.updatetime, settings.edited)}
        />
        {settings.history.map((revision) => (
          <ListRow
            key={revision.savedAt}
            title={formatVersion(revision.version)}
            description={describeRevision(revision.savedAt, revision.edited)}
            actions={
              <Button small onClick={() => setSelectedRevision(revision)}>
                {t("scriptCompare")}
              </Button>
            }
          />
        ))}
      </List>
      {selectedRevision && (
        <RevisionDiffDialog
          detail={detail}
          revision={selectedRevision}
          onClose={() => setSelectedRevision(undefined)}
        />
      )}
    </>
  );
}
