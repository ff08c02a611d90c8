import { FileJson, FileText, Pencil, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import type { ExportFormat } from "../protocol/generated";
import { core } from "../protocol/page";
import {
  callWithUndo,
  Dialog,
  downloadFile,
  FieldError,
  Form,
  Menu,
  SaveButton,
  TextInput,
  tCommon,
  useEditForm,
} from "../ui";
import type { ConversationLocator } from "./conversation-ref";
import { Draft } from "./draft";
import { t } from "./i18n";

type TitledConversation = Required<ConversationLocator> & { title: string };

const EXPORT_FILE_TYPES = { markdown: ["md", "text/markdown"], json: ["json", "application/json"] } as const;

async function exportConversation(format: ExportFormat, { owner, id, title }: TitledConversation): Promise<void> {
  const text = await core.call("history.export", { conversation: { id }, format }, { as: owner, repeat: true });
  const [extension, type] = EXPORT_FILE_TYPES[format];
  // The browser replaces characters that are invalid in a file name.
  downloadFile(`${title.replace(/\.+$/, "")}.${extension}`, text, type);
}

function RenameDialog({
  conversation: { owner, id, title },
  onClose,
}: {
  conversation: TitledConversation;
  onClose: () => void;
}) {
  const form = useEditForm({ title }, ({ title }) => ({ title }));

  async function saveTitle({ title }: { title: string }) {
    if (!title.trim()) throw new FieldError("title", t("chatTitleEmpty"));
    await form.saveEdit("conversation.update", { conversation: { id }, title }, { as: owner });
    onClose();
  }

  return (
    <Dialog title={t("chatRename")} onClose={onClose}>
      <Form form={form} onSubmit={saveTitle} actions={<SaveButton busy={form.isBusy} />}>
        <TextInput label={t("chatTitleField")} autofocus {...form.bindField("title")} />
      </Form>
    </Dialog>
  );
}

interface ConversationMenuProps {
  conversation: TitledConversation;
  /** Navigates away from the conversation when it is deleted. Undo navigates back. */
  onDeleted?: () => void;
}

export function ConversationMenu({ conversation, onDeleted }: ConversationMenuProps) {
  const [isRenaming, setIsRenaming] = useState(false);
  const { owner, id, title } = conversation;

  function deleteConversation() {
    function takeDraft() {
      const input = Draft.getOrCreate(conversation).take();
      return () => Draft.getOrCreate(conversation).restoreInput(input);
    }
    const options = { message: t("chatDeleted", title), as: owner, navigateAway: onDeleted, onDone: takeDraft };
    return callWithUndo("conversation.delete", { id }, options);
  }

  const items = [
    { label: t("chatRename"), icon: Pencil, onSelect: () => setIsRenaming(true) },
    { label: t("chatExportMarkdown"), icon: FileText, onSelect: () => exportConversation("markdown", conversation) },
    { label: t("chatExportJson"), icon: FileJson, onSelect: () => exportConversation("json", conversation) },
    { label: tCommon("uiDelete"), icon: Trash2, danger: true, onSelect: deleteConversation },
  ];
  return (
    <>
      <Menu label={t("chatActionsFor", title)} items={items} />
      {isRenaming && <RenameDialog conversation={conversation} onClose={() => setIsRenaming(false)} />}
    </>
  );
}
