import { CalendarClock, CircleStop, Play, Trash2 } from "lucide-preact";
import type { ScheduledTask } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  AsyncContent,
  Badge,
  Button,
  Card,
  callWithUndo,
  DeletedPage,
  formatRelative,
  IconButton,
  ListPage,
  ListRow,
  Page,
  PageHeader,
  Switch,
  showErrorToast,
  useCore,
  useOwners,
} from "../../../ui";
import { buildHref, type SectionProps } from "../router";
import { StatusBadge, TaskRunHistory } from "./history";
import { t } from "./i18n";
import { isModelRemoved, SCHEDULE_OPTIONS, TaskForm } from "./task-form";

const BACK_LINK = { href: buildHref("tasks"), label: t("tasksTitle") };

const startRun = ({ id, sourceScriptUuid }: ScheduledTask) =>
  core.call("tasks.runNow", { id }, { as: sourceScriptUuid });
const stopRun = ({ id, sourceScriptUuid }: ScheduledTask) => core.call("tasks.stop", { id }, { as: sourceScriptUuid });

function TaskList({ tasks }: { tasks: ScheduledTask[] }) {
  const { getOwnerName } = useOwners();
  const scripts = useCore("scripts.list", {}, ["scripts"]).data ?? [];
  const models = useCore("models.summaries", {}, ["models"]).data?.models;

  function renderRow(task: ScheduledTask) {
    const { id, name, sourceScriptUuid: owner, nextruntime } = task;
    const deleteTask = () =>
      callWithUndo("tasks.remove", { id }, { message: t("tasksDeleted", name), as: owner, draftKey: `task:${id}` });
    const setEnabled = (enabled: boolean) =>
      core.call("tasks.update", { id, options: { enabled } }, { as: owner }).catch(showErrorToast);
    const schedule = SCHEDULE_OPTIONS.find(({ value }) => value === task.crontab)?.label ?? task.crontab;
    const isScriptDisabled = scripts.some((script) => script.id === owner && !script.enabled);
    const nextRunText = isScriptDisabled
      ? t("tasksScriptOff")
      : nextruntime && t("tasksNext", formatRelative(nextruntime));
    return (
      <ListRow
        key={id}
        leading={<Switch hideLabel label={t("tasksEnable", name)} value={task.enabled} onChange={setEnabled} />}
        title={name}
        href={buildHref("tasks", "edit", id)}
        badges={
          <>
            {task.lastRunStatus && <StatusBadge status={task.lastRunStatus} errorCode={task.lastRunErrorCode} />}
            {task.mode === "internal" && isModelRemoved(task.modelId, models) && (
              <Badge tone="warning">{t("tasksModelRemoved")}</Badge>
            )}
          </>
        }
        description={[getOwnerName(owner), schedule, nextRunText].filter(Boolean).join(" · ")}
        actions={
          <>
            {task.lastRunStatus === "running" ? (
              <IconButton icon={CircleStop} label={t("tasksStopNamed", name)} onClick={() => stopRun(task)} />
            ) : (
              <IconButton icon={Play} label={t("tasksRunNamed", name)} onClick={() => startRun(task)} />
            )}
            <IconButton icon={Trash2} label={t("tasksDelete", name)} onClick={deleteTask} />
          </>
        }
      />
    );
  }

  return (
    <ListPage
      title={t("tasksTitle")}
      description={t("tasksIntro")}
      addLink={{ href: buildHref("tasks", "new"), label: t("tasksAdd") }}
      emptyState={{ icon: CalendarClock, title: t("tasksEmpty"), hint: t("tasksEmptyHint") }}
      rows={tasks.map(renderRow)}
    />
  );
}

function TaskPage({ task }: { task?: ScheduledTask }) {
  const isRunning = task?.lastRunStatus === "running";
  const runButton = task && (
    <Button icon={isRunning ? CircleStop : Play} onClick={() => (isRunning ? stopRun : startRun)(task)}>
      {t(isRunning ? "tasksStop" : "tasksRun")}
    </Button>
  );
  return (
    <Page width="narrow">
      <PageHeader title={task?.name ?? t("tasksAdd")} back={BACK_LINK} actions={runButton} />
      <Card>
        <TaskForm task={task} />
      </Card>
      {task && <TaskRunHistory task={task} />}
    </Page>
  );
}

/** Routes: `#/tasks`, `#/tasks/new` and `#/tasks/edit/ID`. */
export default function TasksSection({ path: [view, id] }: SectionProps) {
  const tasksResource = useCore("tasks.listAll", {}, ["tasks", "scripts"]);
  function renderTasks(tasks: ScheduledTask[]) {
    const task = tasks.find((candidate) => candidate.id === id);
    if (view === "new" || task) return <TaskPage key={id} task={task} />;
    return id ? <DeletedPage backLink={BACK_LINK} /> : <TaskList tasks={tasks} />;
  }
  return <AsyncContent resource={tasksResource}>{renderTasks}</AsyncContent>;
}
