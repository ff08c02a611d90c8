import { Download } from "lucide-preact";
import { useState } from "preact/hooks";
import type { BackupReview } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import { Banner, Button, Card, Checkbox, downloadFile, FileDrop, getErrorMessage, Page, PageHeader } from "../../../ui";
import { t } from "./i18n";
import { ImportReview } from "./import-review";
import { RestoreReview } from "./restore-review";
import { createZip, openZip, type ZipArchive } from "./zip";
import "./backup.css";

function ExportCard() {
  const [includeSecrets, setIncludeSecrets] = useState(false);

  async function exportBackup() {
    const zip = await createZip((write) =>
      core.call("backup.export", { secrets: includeSecrets }, { callbacks: { write } }),
    );
    downloadFile(`margay-${new Date().toISOString().slice(0, 10)}.zip`, zip, "application/zip");
  }

  return (
    <Card title={t("backupExport")} description={t("backupExportHint")}>
      <Checkbox
        label={t("backupSecrets")}
        hint={t("backupSecretsHint")}
        value={includeSecrets}
        onChange={setIncludeSecrets}
      />
      <div>
        <Button variant="primary" icon={Download} onClick={exportBackup}>
          {t("backupDownload")}
        </Button>
      </div>
    </Card>
  );
}

interface OpenedBackup {
  zip: ZipArchive;
  review: BackupReview;
}

function OpenBackupCard({ onOpened }: { onOpened: (openedBackup: OpenedBackup) => void }) {
  const [openError, setOpenError] = useState<string>();

  async function openBackup(file: File) {
    setOpenError(undefined);
    const zip = await openZip(file);
    onOpened({
      zip,
      review: await core.call("backup.review", { names: zip.names }, { callbacks: { read: zip.read } }),
    });
  }

  return (
    <Card title={t("backupOpen")} description={t("backupOpenHint")}>
      <FileDrop
        accept=".zip"
        onFiles={([file]) => openBackup(file).catch((error) => setOpenError(getErrorMessage(error)))}
      >
        {t("backupDrop")}
      </FileDrop>
      {openError && <Banner tone="danger">{openError}</Banner>}
    </Card>
  );
}

export default function BackupSection() {
  const [openedBackup, setOpenedBackup] = useState<OpenedBackup>();
  const closeBackup = () => setOpenedBackup(undefined);
  return (
    <Page>
      <PageHeader title={t("backupTitle")} description={t("backupIntro")} />
      {!openedBackup ? (
        <>
          <ExportCard />
          <OpenBackupCard onOpened={setOpenedBackup} />
        </>
      ) : "own" in openedBackup.review ? (
        <RestoreReview zip={openedBackup.zip} summary={openedBackup.review.own} onClose={closeBackup} />
      ) : (
        <ImportReview zip={openedBackup.zip} preview={openedBackup.review.foreign} onClose={closeBackup} />
      )}
    </Page>
  );
}
