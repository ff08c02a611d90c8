import type { ModelSummary, ScheduledTask } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  Banner,
  Checkbox,
  Form,
  getOwnerKey,
  RadioGroup,
  SaveActions,
  Select,
  TextArea,
  TextInput,
  useCore,
  useEditForm,
} from "../../../ui";
import { buildHref, navigateTo } from "../router";
import { t } from "./i18n";

const DAILY_CRON = "0 9 * * *";
export const SCHEDULE_OPTIONS = [
  { value: "0 * * * *", label: t("tasksHourly") },
  { value: DAILY_CRON, label: t("tasksDaily") },
  { value: "0 9 * * 1-5", label: t("tasksWeekdays") },
  { value: "0 9 * * 1", label: t("tasksWeekly") },
];

/** `models` is undefined while it loads. */
export const isModelRemoved = (modelId: string | undefined, models: readonly ModelSummary[] | undefined) =>
  Boolean(modelId && models?.every(({ id }) => id !== modelId));

function toValues(task?: ScheduledTask) {
  const { name = "", crontab = DAILY_CRON, prompt = "", modelId = "", notify = true } = task ?? {};
  return { name, crontab, prompt, modelId, notify };
}

export function TaskForm({ task }: { task?: ScheduledTask }) {
  const models = useCore("models.summaries", {}, ["models"]).data?.models;
  const form = useEditForm(task, toValues, task ? `${getOwnerKey(task.sourceScriptUuid)} task:${task.id}` : "task");
  const { value: schedule, onChange: setSchedule } = form.bindField("crontab");

  async function saveTask(options: typeof form.values) {
    if (task) await form.saveEdit("tasks.update", { id: task.id, options }, { as: task.sourceScriptUuid });
    else await core.call("tasks.create", options);
    navigateTo("tasks");
  }

  const modelField = form.bindField("modelId");
  const hasRemovedModel = isModelRemoved(modelField.value, models);
  const modelOptions = [
    ...(hasRemovedModel ? [{ value: modelField.value, label: t("tasksRemovedModel") }] : []),
    { value: "", label: t("tasksDefaultModel") },
    ...(models ?? []).map(({ id, name }) => ({ value: id, label: name })),
  ];
  const actions = <SaveActions form={form} cancelTarget={buildHref("tasks")} />;
  return (
    <Form form={form} onSubmit={saveTask} actions={actions}>
      <TextInput label={t("tasksName")} {...form.bindField("name")} />
      <RadioGroup label={t("tasksWhen")} options={SCHEDULE_OPTIONS} value={schedule} onChange={setSchedule} />
      <TextInput mono label={t("tasksCron")} hint={t("tasksCronHint")} {...form.bindField("crontab")} />
      {task?.mode === "event" ? (
        <Banner>{t("tasksEventMode")}</Banner>
      ) : (
        <>
          <TextArea label={t("tasksPrompt")} hint={t("tasksPromptHint")} {...form.bindField("prompt")} />
          <Select
            label={t("tasksModel")}
            options={modelOptions}
            {...modelField}
            error={hasRemovedModel ? t("tasksChooseModel") : modelField.error}
          />
        </>
      )}
      <Checkbox label={t("tasksNotify")} hint={t("tasksNotifyHint")} {...form.bindField("notify")} />
    </Form>
  );
}
