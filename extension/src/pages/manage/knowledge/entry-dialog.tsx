import { Download } from "lucide-preact";
import type { KnowledgeCollectionRef, KnowledgeEntry } from "../../../protocol/generated";
import {
  AsyncContent,
  Button,
  Dialog,
  downloadFile,
  Form,
  getOwnerKey,
  SaveActions,
  TextArea,
  TextInput,
  useCore,
  useEditForm,
} from "../../../ui";
import { t } from "./i18n";
import { KIND_DISPLAYS } from "./kinds";

const MAX_VISIBLE_CHARS = 100_000;

interface EntryDialogProps {
  collection: KnowledgeCollectionRef;
  /** `undefined` for a new entry. */
  entry?: KnowledgeEntry;
  onClose: () => void;
}

export const getDraftKey = ({ space, kind }: KnowledgeCollectionRef, entry?: KnowledgeEntry) =>
  `${getOwnerKey(space)} knowledge:${JSON.stringify([kind, entry?.name])}`;

function EntryForm({ collection, entry, text, onClose }: EntryDialogProps & { text: string }) {
  const form = useEditForm(
    entry && { ...entry, text },
    (stored) => ({ name: stored?.title ?? "", content: stored?.text ?? "" }),
    getDraftKey(collection, entry),
  );

  async function saveEntry(values: typeof form.values) {
    await form.saveEdit("knowledge.write", { collection, ...values, replaces: form.base?.version });
    onClose();
  }

  const actions = <SaveActions form={form} cancelTarget={onClose} />;
  const hint = collection.kind === "wiki" && t("knowledgeWikiSyntax");
  return (
    <Form form={form} onSubmit={saveEntry} actions={actions}>
      {!entry && <TextInput label={t("knowledgeName")} {...form.bindField("name")} />}
      <TextArea label={t("knowledgeContent")} rows={12} hint={hint} {...form.bindField("content")} />
    </Form>
  );
}

function DocumentText({ name, text }: { name: string; text: string }) {
  return (
    <>
      <TextArea
        readOnly
        rows={18}
        label={t("knowledgeExtracted")}
        hint={text.length > MAX_VISIBLE_CHARS && t("knowledgeCut")}
        value={text.slice(0, MAX_VISIBLE_CHARS)}
        onChange={() => {}}
      />
      <div>
        <Button icon={Download} onClick={() => downloadFile(`${name}.md`, new Blob([text]))}>
          {t("knowledgeDownload")}
        </Button>
      </div>
    </>
  );
}

function SavedEntry(props: EntryDialogProps & { entry: KnowledgeEntry }) {
  const { collection, entry } = props;
  const renderText = (text: string) =>
    collection.kind === "document" ? (
      <DocumentText name={entry.name} text={text} />
    ) : (
      <EntryForm {...props} text={text} />
    );
  return (
    <AsyncContent resource={useCore("knowledge.read", { collection, name: entry.name })}>{renderText}</AsyncContent>
  );
}

export function EntryDialog({ entry, ...props }: EntryDialogProps) {
  return (
    <Dialog wide title={entry?.title ?? KIND_DISPLAYS[props.collection.kind].addLabel} onClose={props.onClose}>
      {entry ? <SavedEntry {...props} entry={entry} /> : <EntryForm {...props} text="" />}
    </Dialog>
  );
}
