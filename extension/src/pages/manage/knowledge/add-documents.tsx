import { FileText } from "lucide-preact";
import { useState } from "preact/hooks";
import { encodeFile } from "../../../protocol/files";
import type { KnowledgeCollectionRef, KnowledgeEntry } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  Button,
  Dialog,
  FileButton,
  formatDateTime,
  List,
  ListRow,
  showErrorToast,
  showSuccessToast,
  tCommon,
} from "../../../ui";
import { withEncodingChoice } from "../../../ui/text-files";
import { t } from "./i18n";

const ACCEPTED_EXTENSIONS = ".pdf,.docx,.xlsx,.xlsm,.xls,.ods,.html,.htm,.md,.markdown,.txt,.csv,.tsv,.json";

/** A file with the same name as a stored document. */
interface NameConflict {
  file: File;
  entry: KnowledgeEntry;
}

/** `replacedVersion` is the version of the stored document to overwrite. */
const importFile = (collection: KnowledgeCollectionRef, file: File, replacedVersion?: string) =>
  withEncodingChoice(file, async (decodableFile) =>
    core.call("knowledge.import", {
      collection,
      name: file.name,
      content: await encodeFile(decodableFile),
      replaces: replacedVersion,
    }),
  );

/** Imports the selected files as documents. An unreadable file does not stop the import of the others. */
export function AddDocumentsButton({ collection }: { collection: KnowledgeCollectionRef }) {
  const [conflicts, setConflicts] = useState<NameConflict[]>([]);
  const closeDialog = () => setConflicts([]);

  async function addFiles(files: File[]) {
    const entries = new Map((await core.call("knowledge.list", collection)).map((entry) => [entry.name, entry]));
    const newConflicts: NameConflict[] = [];
    for (const file of files) {
      const entry = entries.get(file.name.trim());
      if (entry) newConflicts.push({ file, entry });
      else await importFile(collection, file).catch(showErrorToast);
    }
    setConflicts(newConflicts);
  }

  async function replaceDocuments() {
    for (const { file, entry } of conflicts) {
      await importFile(collection, file, entry.version).then(
        () => showSuccessToast(t("knowledgeReplaced", entry.name)),
        showErrorToast,
      );
    }
    closeDialog();
  }

  const actions = (
    <>
      <Button onClick={closeDialog}>{tCommon("uiCancel")}</Button>
      <Button variant="primary" onClick={replaceDocuments}>
        {t("knowledgeReplace")}
      </Button>
    </>
  );
  return (
    <>
      <FileButton variant="primary" multiple accept={ACCEPTED_EXTENSIONS} onFiles={addFiles}>
        {t("knowledgeAddDocuments")}
      </FileButton>
      {conflicts.length > 0 && (
        <Dialog title={t("knowledgeReplaceTitle")} actions={actions} onClose={closeDialog}>
          <p>{t("knowledgeReplaceHint")}</p>
          <List label={t("knowledgeDocuments")}>
            {conflicts.map(({ entry: { name, modified } }) => (
              <ListRow
                key={name}
                icon={FileText}
                title={name}
                description={t("knowledgeReplaceAdded", formatDateTime(modified))}
              />
            ))}
          </List>
        </Dialog>
      )}
    </>
  );
}
