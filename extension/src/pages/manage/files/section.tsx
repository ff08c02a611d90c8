import { Download, File as FileIcon, Folder, FolderOpen, Trash2 } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { encodeFile, readFile } from "../../../protocol/files";
import type { AttachmentInfo, FileEntry } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  AsyncContent,
  Card,
  callWithUndo,
  downloadFile,
  EmptyState,
  FileButton,
  formatBytes,
  IconButton,
  isConflict,
  List,
  ListRow,
  OWNER,
  Page,
  PageHeader,
  Select,
  showErrorToast,
  useAsync,
  useOwners,
} from "../../../ui";
import { buildHref, navigateTo, type SectionProps } from "../router";
import { DeleteAttachmentsDialog, getAttachmentName } from "./delete-dialog";
import { t } from "./i18n";

const UPLOADS_DIRECTORY = "uploads";

type FileRow = FileEntry & { attachment?: AttachmentInfo };

/** Route: `#/files/OWNER/DIRECTORY/...`. */
export default function FilesSection({ path: [owner = OWNER, ...directorySegments] }: SectionProps) {
  const { owners } = useOwners();
  const callOptions = { as: owner };
  const buildPath = (...names: string[]) => [...directorySegments, ...names].join("/");
  const [pendingDeletion, setPendingDeletion] = useState<{ attachments: AttachmentInfo[]; onDelete: () => unknown }>();
  const listAttachments = () => core.call("files.listAttachments", {}, { ...callOptions, repeat: true });

  async function listEntries(): Promise<FileRow[]> {
    const [fileEntries, attachments] = await Promise.all([
      core.call("files.list", { path: buildPath() }, { ...callOptions, repeat: true }),
      buildPath() === UPLOADS_DIRECTORY ? listAttachments() : [],
    ]);
    const attachmentsByPath = new Map(attachments.map((attachment) => [attachment.path, attachment]));
    return fileEntries.map((entry) => ({ ...entry, attachment: attachmentsByPath.get(buildPath(entry.name)) }));
  }

  const entries = useAsync(listEntries, [owner, buildPath()]);
  useEffect(() => core.watch("files", entries.refresh), [entries.refresh]);

  async function addFiles(files: File[]) {
    // A rejected file does not prevent the remaining files from being added.
    for (const file of files) {
      await core
        .call("files.add", { path: buildPath(file.name), content: await encodeFile(file) }, callOptions)
        .catch((error) => showErrorToast(isConflict(error) ? t("filesTaken", file.name) : error));
    }
  }

  /** Calls `onDelete`, after a confirmation dialog if conversations reference an attachment at or below `path`. */
  async function confirmDeletion(path: string, onDelete: () => unknown) {
    const candidates = path.split("/")[0] === UPLOADS_DIRECTORY ? await listAttachments() : [];
    const attachments = candidates.filter(
      (file) => file.conversationCount > 0 && [UPLOADS_DIRECTORY, file.path].includes(path),
    );
    return attachments.length > 0 ? setPendingDeletion({ attachments, onDelete }) : onDelete();
  }

  function renderRow(entry: FileRow) {
    const { attachment } = entry;
    const name = attachment ? getAttachmentName(attachment) : entry.name;
    const path = buildPath(entry.name);
    const downloadEntry = async () =>
      downloadFile(name, (await readFile(core, "files.read", { path }, callOptions)).data);
    const deleteEntry = () =>
      callWithUndo("files.delete", { path }, { message: t("filesDeleted", name), ...callOptions });
    const actions = (
      <>
        {entry.type === "file" && (
          <IconButton icon={Download} label={t("filesDownload", name)} onClick={downloadEntry} />
        )}
        <IconButton icon={Trash2} label={t("filesDelete", name)} onClick={() => confirmDeletion(path, deleteEntry)} />
      </>
    );
    return entry.type === "file" ? (
      <ListRow
        key={path}
        icon={FileIcon}
        title={name}
        description={[formatBytes(entry.size), attachment && t("filesConversationCount", attachment.conversationCount)]
          .filter(Boolean)
          .join(" · ")}
        actions={actions}
      />
    ) : (
      <ListRow
        key={name}
        icon={Folder}
        title={`${name}/`}
        href={buildHref("files", owner, ...directorySegments, name)}
        actions={actions}
      />
    );
  }

  function renderEntries(rows: FileRow[]) {
    if (rows.length > 0) return <List label={t("filesTitle")}>{rows.map(renderRow)}</List>;
    return (
      <Card>
        <EmptyState icon={FolderOpen} title={t("filesEmpty")}>
          {t("filesEmptyHint")}
        </EmptyState>
      </Card>
    );
  }

  const backLink = { href: buildHref("files", owner, ...directorySegments.slice(0, -1)), label: t("filesUp") };
  return (
    <Page>
      <PageHeader
        title={buildPath() || t("filesTitle")}
        description={t("filesIntro")}
        back={directorySegments.length > 0 ? backLink : undefined}
        actions={
          <FileButton multiple onFiles={addFiles}>
            {t("filesAdd")}
          </FileButton>
        }
      />
      <Select
        label={t("filesOwner")}
        value={owner}
        options={owners.map(({ id, name }) => ({ value: id, label: name }))}
        onChange={(id) => navigateTo("files", id)}
      />
      <AsyncContent resource={entries}>{renderEntries}</AsyncContent>
      {pendingDeletion && (
        <DeleteAttachmentsDialog {...pendingDeletion} onClose={() => setPendingDeletion(undefined)} />
      )}
    </Page>
  );
}
