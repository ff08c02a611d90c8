import { MessageSquare, MessagesSquare, ScrollText, SearchX } from "lucide-preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { HistoryEntry, HistoryRequest } from "../protocol/generated";
import { core } from "../protocol/page";
import {
  AsyncContent,
  Badge,
  Button,
  Card,
  EmptyState,
  formatNumber,
  formatRelative,
  ListRow,
  OWNER,
  SearchBox,
  Select,
  Spinner,
  useAsync,
  useOwners,
  VirtualList,
} from "../ui";
import { ConversationMenu } from "./actions";
import { getConversationKey, getConversationPath } from "./conversation-ref";
import { localizeTitle, t } from "./i18n";
import "./conversation-list.css";

const INITIAL_ROW_COUNT = 100;

/**
 * A search reads all messages, so a superseded request is cancelled, and an unfocused page does not refresh its search.
 */
function useConversationHistory(request: HistoryRequest) {
  const dependencies = [JSON.stringify(request)];
  const controller = useMemo(() => new AbortController(), dependencies);
  const historyResource = useAsync(
    () => core.call("history.list", request, { repeat: true, signal: controller.signal }),
    dependencies,
  );
  useEffect(() => () => controller.abort(), [controller]);
  useEffect(
    () => core.watch("conversations", () => (!request.query || document.hasFocus()) && historyResource.refresh()),
    [historyResource.refresh],
  );
  return historyResource;
}

function EntryDescription({ entry: { snippet, messageCount, updatetime } }: { entry: HistoryEntry }) {
  if (!snippet) {
    const count = t(messageCount === 1 ? "chatOneMessage" : "chatMessageCount", formatNumber(messageCount));
    return `${formatRelative(updatetime)} · ${count}`;
  }
  return (
    <>
      {snippet.before}
      <mark class="library-match">{snippet.found}</mark>
      {snippet.after}
    </>
  );
}

interface ConversationListProps {
  getHref: (path: string[]) => string;
  /** Called when a row's link is clicked. */
  onOpen?: () => void;
}

/** Every stored conversation, with search. It fills the height of a `<Page fill>`. */
export function ConversationList({ getHref, onOpen }: ConversationListProps) {
  const [filter, setFilter] = useState({ query: "", owner: "", limit: INITIAL_ROW_COUNT });
  const { query, owner, limit } = filter;
  const historyResource = useConversationHistory({ query: query.trim(), owner: owner || undefined, limit });
  const { getOwnerName } = useOwners();
  const updateFilter = (changes: Partial<typeof filter>) =>
    setFilter({ ...filter, ...changes, limit: INITIAL_ROW_COUNT });
  // The selected owner stays an option when its last conversation is deleted.
  const ownerOptions = Object.entries({ ...(owner && { [owner]: 0 }), ...historyResource.data?.counts })
    .map(([value, count]) => ({ value, label: `${getOwnerName(value)} (${formatNumber(count)})` }))
    .sort((a, b) => a.label.localeCompare(b.label));

  const renderRow = (entry: HistoryEntry) => (
    <ListRow
      key={getConversationKey(entry)}
      icon={entry.owner === OWNER ? MessageSquare : ScrollText}
      title={localizeTitle(entry.title)}
      href={getHref(getConversationPath(entry, entry.snippet ? query.trim() : undefined))}
      badges={entry.owner !== OWNER && <Badge>{getOwnerName(entry.owner)}</Badge>}
      description={<EntryDescription entry={entry} />}
      actions={<ConversationMenu conversation={entry} />}
    />
  );
  function renderEmptyState() {
    // The empty list may be the result for the previous filter.
    if (historyResource.isLoading) return <Spinner />;
    if (query.trim()) {
      return (
        <EmptyState icon={SearchX} title={t("chatNoMatch")}>
          {t("chatNoMatchHint")}
        </EmptyState>
      );
    }
    if (owner) {
      const showAllButton = <Button onClick={() => updateFilter({ owner: "" })}>{t("chatShowAll")}</Button>;
      return <EmptyState icon={SearchX} title={t("chatNoneInFilter", getOwnerName(owner))} actions={showAllButton} />;
    }
    return (
      <EmptyState icon={MessagesSquare} title={t("chatNoConversations")}>
        {t("chatNoConversationsHint")}
      </EmptyState>
    );
  }

  return (
    <>
      <div class="library-filters row">
        <SearchBox label={t("chatSearch")} value={query} onChange={(newQuery) => updateFilter({ query: newQuery })} />
        <Select
          label={t("chatFilter")}
          hideLabel
          value={owner}
          options={[{ value: "", label: t("chatEveryone") }, ...ownerOptions]}
          onChange={(selectedOwner) => updateFilter({ owner: selectedOwner })}
        />
      </div>
      <div
        class="library-rows"
        aria-busy={historyResource.isLoading}
        onClickCapture={({ target }) => (target as Element).closest("a") && onOpen?.()}
      >
        <AsyncContent resource={historyResource}>
          {({ entries, more }) => {
            const loadMore = () => more && setFilter({ ...filter, limit: entries.length * 2 });
            if (entries.length === 0) return <Card>{renderEmptyState()}</Card>;
            return (
              <VirtualList
                key={`${owner}/${query}`}
                label={t("chatConversations")}
                items={entries}
                onEndReached={loadMore}
              >
                {renderRow}
              </VirtualList>
            );
          }}
        </AsyncContent>
      </div>
    </>
  );
}
