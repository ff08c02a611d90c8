import { BookOpen, FileText, StickyNote } from "lucide-preact";
import { t } from "./i18n";

export const KIND_DISPLAYS = {
  document: {
    icon: FileText,
    title: t("knowledgeDocuments"),
    addLabel: t("knowledgeAddDocuments"),
    searchLabel: t("knowledgeSearchDocuments"),
    emptyTitle: t("knowledgeNoDocuments"),
    emptyHint: t("knowledgeNoDocumentsHint"),
  },
  memory: {
    icon: StickyNote,
    title: t("knowledgeMemories"),
    addLabel: t("knowledgeAddMemory"),
    searchLabel: t("knowledgeSearchMemories"),
    emptyTitle: t("knowledgeNoMemories"),
    emptyHint: t("knowledgeNoMemoriesHint"),
  },
  wiki: {
    icon: BookOpen,
    title: t("knowledgeWiki"),
    addLabel: t("knowledgeAddPage"),
    searchLabel: t("knowledgeSearchWiki"),
    emptyTitle: t("knowledgeNoPages"),
    emptyHint: t("knowledgeNoPagesHint"),
  },
};
