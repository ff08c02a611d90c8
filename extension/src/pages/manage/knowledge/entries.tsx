import { Eye, Pencil, SearchX, Trash2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { KnowledgeCollectionRef, KnowledgeEntry, KnowledgeHit } from "../../../protocol/generated";
import {
  AsyncContent,
  Badge,
  Button,
  Card,
  callWithUndo,
  EmptyState,
  formatBytes,
  formatRelative,
  IconButton,
  List,
  ListRow,
  useCore,
} from "../../../ui";
import { getDraftKey } from "./entry-dialog";
import { t } from "./i18n";
import { KIND_DISPLAYS } from "./kinds";

const PAGE_SIZE = 100;
const EXCERPT_CHARS = 240;

interface EntryListProps {
  collection: KnowledgeCollectionRef;
  onOpen: (entry: KnowledgeEntry) => void;
}

interface EntryRowProps extends EntryListProps {
  entry: KnowledgeEntry;
  children: ComponentChildren;
}

function EntryRow({ collection, entry, onOpen, children }: EntryRowProps) {
  const { name, title } = entry;
  const isDocument = collection.kind === "document";
  const options = { message: t("knowledgeDeleted", title), draftKey: getDraftKey(collection, entry) };
  const deleteEntry = () => callWithUndo("knowledge.remove", { collection, name }, options);
  const actions = (
    <>
      <IconButton icon={isDocument ? Eye : Pencil} label={t("knowledgeOpen", title)} onClick={() => onOpen(entry)} />
      <IconButton icon={Trash2} label={t("knowledgeDelete", title)} onClick={deleteEntry} />
    </>
  );
  const formatBadge = isDocument && <Badge>{entry.format.toUpperCase()}</Badge>;
  return (
    <ListRow
      icon={KIND_DISPLAYS[collection.kind].icon}
      title={title}
      badges={formatBadge}
      description={children}
      actions={actions}
    />
  );
}

export function EntryList({ collection, onOpen }: EntryListProps) {
  const entries = useCore("knowledge.list", collection, ["knowledge"]);
  const [visibleRowCount, setVisibleRowCount] = useState(PAGE_SIZE);
  const { icon, title, emptyTitle, emptyHint } = KIND_DISPLAYS[collection.kind];

  function renderEntries(allEntries: KnowledgeEntry[]) {
    const sortedEntries = allEntries.toSorted((a, b) => b.modified - a.modified);
    if (sortedEntries.length === 0) {
      return (
        <Card>
          <EmptyState icon={icon} title={emptyTitle}>
            {emptyHint}
          </EmptyState>
        </Card>
      );
    }
    return (
      <>
        <List label={title}>
          {sortedEntries.slice(0, visibleRowCount).map((entry) => (
            <EntryRow key={entry.name} collection={collection} entry={entry} onOpen={onOpen}>
              {[entry.name !== entry.title && entry.name, formatBytes(entry.size), formatRelative(entry.modified)]
                .filter(Boolean)
                .join(" · ")}
            </EntryRow>
          ))}
        </List>
        {sortedEntries.length > visibleRowCount && (
          <Button onClick={() => setVisibleRowCount(visibleRowCount + PAGE_SIZE)}>
            {t("knowledgeShowMore", sortedEntries.length - visibleRowCount)}
          </Button>
        )}
      </>
    );
  }

  return <AsyncContent resource={entries}>{renderEntries}</AsyncContent>;
}

/** Returns an excerpt of `text` around the first word of `query` that occurs in it, ignoring case. */
function createExcerpt(text: string, query: string): string {
  const lowercaseText = text.toLowerCase();
  const matchIndex = query
    .toLowerCase()
    .trim()
    .split(/\s+/)
    .map((word) => lowercaseText.indexOf(word))
    .find((index) => index >= 0);
  const start = Math.max(0, (matchIndex ?? 0) - EXCERPT_CHARS / 3);
  const end = start + EXCERPT_CHARS;
  return `${start > 0 ? "…" : ""}${text.slice(start, end).toWellFormed()}${end < text.length ? "…" : ""}`;
}

export function SearchResults({ collection, query, onOpen }: EntryListProps & { query: string }) {
  const hits = useCore("knowledge.search", { collection, query }, ["knowledge"]);

  function renderHits(results: KnowledgeHit[]) {
    if (results.length === 0) {
      return (
        <Card>
          <EmptyState icon={SearchX} title={t("knowledgeNoResults")}>
            {t("knowledgeNoResultsHint")}
          </EmptyState>
        </Card>
      );
    }
    return (
      <List label={t("knowledgeResults")}>
        {results.map(({ entry, part, text }) => (
          <EntryRow key={`${entry.name}/${part}`} collection={collection} entry={entry} onOpen={onOpen}>
            {createExcerpt(text, query)}
          </EntryRow>
        ))}
      </List>
    );
  }

  return <AsyncContent resource={hits}>{renderHits}</AsyncContent>;
}
