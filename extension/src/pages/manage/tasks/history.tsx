import type { ErrorCode, ScheduledTask, TaskRun, TaskRunStatus } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  AsyncContent,
  Badge,
  formatDateTime,
  formatDuration,
  formatNumber,
  List,
  ListRow,
  translateMessage,
  useAsync,
} from "../../../ui";
import { buildHref } from "../router";
import { t } from "./i18n";

const STATUS_DISPLAYS = {
  running: { tone: "info", label: t("tasksRunning") },
  success: { tone: "success", label: t("tasksSucceeded") },
  error: { tone: "danger", label: t("tasksFailed") },
  cancelled: { tone: "neutral", label: t("tasksStopped") },
} as const;

export function StatusBadge({ status, errorCode }: { status: TaskRunStatus; errorCode?: ErrorCode }) {
  const { tone, label } = STATUS_DISPLAYS[errorCode === "cancelled" ? errorCode : status];
  return <Badge tone={tone}>{label}</Badge>;
}

export function TaskRunHistory({
  task: { id, sourceScriptUuid: owner, runCount, lastRunStatus },
}: {
  task: ScheduledTask;
}) {
  const listRuns = () => core.call("tasks.runs", { id }, { as: owner, repeat: true });
  const runs = useAsync(listRuns, [id, runCount, lastRunStatus]);

  function renderRow({
    number,
    starttime,
    endtime,
    status,
    error,
    errorCode,
    answer: response,
    usage,
    conversationId,
  }: TaskRun) {
    const tokenSummary = usage && t("tasksTokens", formatNumber(usage.inputTokens + usage.outputTokens));
    const result = error ? translateMessage(error) : response === "" ? t("tasksEmptyAnswer") : response;
    return (
      <ListRow
        key={number}
        title={formatDateTime(starttime)}
        href={conversationId && buildHref("chat", owner, conversationId)}
        badges={<StatusBadge status={status} errorCode={errorCode} />}
        description={[endtime && formatDuration(endtime - starttime), tokenSummary, errorCode !== "cancelled" && result]
          .filter(Boolean)
          .join(" · ")}
      />
    );
  }

  const renderRuns = (taskRuns: TaskRun[]) =>
    taskRuns.length > 0 ? (
      <List label={t("tasksHistory")}>{taskRuns.map(renderRow)}</List>
    ) : (
      <p class="muted">{t("tasksNoRuns")}</p>
    );
  return (
    <section class="stack">
      <h2>{t("tasksHistory")}</h2>
      <AsyncContent resource={runs}>{renderRuns}</AsyncContent>
    </section>
  );
}
