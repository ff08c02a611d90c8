import { History, type LucideIcon, ShieldCheck, Sparkles, Users } from "lucide-preact";
import { useState } from "preact/hooks";
import { MAX_AUDIT_EVENT_COUNT } from "../../../protocol/constants";
import type { AuditAction, AuditEvent } from "../../../protocol/generated";
import {
  AsyncContent,
  Card,
  EmptyState,
  formatDateTime,
  formatNumber,
  ListRow,
  Page,
  PageHeader,
  SearchBox,
  useCore,
  VirtualList,
} from "../../../ui";
import { t } from "./i18n";

const ACTION_DISPLAYS: Record<AuditAction, [message: Parameters<typeof t>[0], icon: LucideIcon]> = {
  skillCreated: ["eventSkillCreated", Sparkles],
  skillUpdated: ["eventSkillUpdated", Sparkles],
  skillDeleted: ["eventSkillDeleted", Sparkles],
  skillRestored: ["eventSkillRestored", Sparkles],
  workspaceCreated: ["eventWorkspaceCreated", Users],
  workspaceUpdated: ["eventWorkspaceUpdated", Users],
  workspaceDeleted: ["eventWorkspaceDeleted", Users],
  workspaceRestored: ["eventWorkspaceRestored", Users],
  maskingUpdated: ["eventMaskingUpdated", ShieldCheck],
};

function describeEvent({ number, at: timestamp, actor, action, subject }: AuditEvent) {
  const [message, icon] = ACTION_DISPLAYS[action];
  return {
    number,
    at: timestamp,
    icon,
    actionText: t(message, subject),
    actorText: actor === null ? t("eventByYou") : t("eventBy", actor),
  };
}

function EventList({ events }: { events: AuditEvent[] }) {
  const [query, setQuery] = useState("");
  const normalizedQuery = query.trim().toLowerCase();
  const matchingEvents = events
    .map(describeEvent)
    .filter(({ actionText, actorText }) => `${actionText} ${actorText}`.toLowerCase().includes(normalizedQuery));
  return (
    <>
      <SearchBox label={t("eventSearch")} value={query} onChange={setQuery} />
      {matchingEvents.length === 0 ? (
        <p class="muted">{t("eventNoMatch")}</p>
      ) : (
        <VirtualList label={t("eventsTitle")} items={matchingEvents}>
          {({ number, at: timestamp, icon, actionText, actorText }) => (
            <ListRow
              key={number}
              icon={icon}
              title={actionText}
              description={`${actorText} · ${formatDateTime(timestamp)}`}
            />
          )}
        </VirtualList>
      )}
    </>
  );
}

export default function EventLogSection() {
  const events = useCore("eventLog.list", {}, ["events"]);
  return (
    <Page fill>
      <PageHeader title={t("eventsTitle")} description={t("eventsIntro", formatNumber(MAX_AUDIT_EVENT_COUNT))} />
      <AsyncContent resource={events}>
        {(events) =>
          events.length > 0 ? (
            <EventList events={events} />
          ) : (
            <Card>
              <EmptyState icon={History} title={t("eventsEmpty")}>
                {t("eventsEmptyHint")}
              </EmptyState>
            </Card>
          )
        }
      </AsyncContent>
    </Page>
  );
}
