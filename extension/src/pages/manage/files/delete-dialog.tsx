import { File as FileIcon } from "lucide-preact";
import type { AttachmentInfo } from "../../../protocol/generated";
import { Button, Dialog, List, ListRow, tCommon } from "../../../ui";
import { t } from "./i18n";

const MAX_VISIBLE_ATTACHMENTS = 8;

/** Falls back to the MIME type and id for an attachment that was stored without a name. */
export const getAttachmentName = ({ name, path, mimeType }: AttachmentInfo): string =>
  name || `${mimeType} ${path.split("/").at(-1)}`;

interface DeleteAttachmentsDialogProps {
  /** The attachments that stored conversations reference. */
  attachments: readonly AttachmentInfo[];
  onDelete: () => unknown;
  onClose: () => void;
}

export function DeleteAttachmentsDialog({ attachments, onDelete, onClose }: DeleteAttachmentsDialogProps) {
  function confirmDeletion() {
    onClose();
    return onDelete();
  }
  const actions = (
    <>
      <Button onClick={onClose}>{tCommon("uiCancel")}</Button>
      <Button variant="danger" onClick={confirmDeletion}>
        {t("filesDeleteAnyway")}
      </Button>
    </>
  );
  return (
    <Dialog title={t("filesInUseTitle", attachments.length)} actions={actions} onClose={onClose}>
      <p>{t("filesInUseHint")}</p>
      <List label={t("filesTitle")}>
        {attachments.slice(0, MAX_VISIBLE_ATTACHMENTS).map((attachment) => (
          <ListRow
            key={attachment.path}
            icon={FileIcon}
            title={getAttachmentName(attachment)}
            description={t("filesConversationCount", attachment.conversationCount)}
          />
        ))}
      </List>
      {attachments.length > MAX_VISIBLE_ATTACHMENTS && (
        <p class="muted">{t("filesMore", attachments.length - MAX_VISIBLE_ATTACHMENTS)}</p>
      )}
    </Dialog>
  );
}
