import assert from "node:assert/strict";
import { test } from "node:test";
import { BOTH_BROWSERS, suite, waitUntil } from "./support/index.mjs";
import { checkPage, openSection } from "./support/pages.mjs";

const meta = ["@grant CAT.agent.task"];
const YEARLY_CRONTAB = "0 0 1 1 *";

suite("CAT.agent.task", BOTH_BROWSERS, (margay) => {
  test("creates, lists, updates, runs and removes a task", async () => {
    margay.model.reply("All quiet.");
    async function runTaskLifecycle(crontab, { captureError, sleep }) {
      const { task: tasks } = CAT.agent;
      const options = { name: "News", crontab, mode: "internal", prompt: "Summarise", notify: true };
      const createdTask = await tasks.create(options);
      await tasks.create(options);
      const updatedTask = await tasks.update(createdTask.id, {
        ...(await tasks.get(createdTask.id)),
        crontab: "30 8 1 1 *",
      });
      const crontabError = await captureError(tasks.create({ ...options, crontab: "soon" }));
      await tasks.runNow(createdTask.id);
      while ((await tasks.get(createdTask.id)).lastRunStatus === "running") await sleep(20);
      const nextRunTime = new Date(updatedTask.nextruntime);
      return {
        next: [nextRunTime.getHours(), nextRunTime.getMinutes()],
        wrong: crontabError.errorCode,
        count: (await tasks.list()).length,
        runs: (await tasks.listRuns(createdTask.id)).map(({ status, answer, usage }) => [
          status,
          answer,
          usage.outputTokens,
        ]),
        removed: [
          await tasks.remove(createdTask.id),
          await tasks.remove(createdTask.id),
          typeof (await tasks.get(createdTask.id)),
        ],
      };
    }
    assert.deepEqual(await margay.run(runTaskLifecycle, YEARLY_CRONTAB, { meta }), {
      next: [8, 30],
      wrong: "invalid_argument",
      count: 1,
      runs: [["success", "All quiet.", 5]],
      removed: [true, false, "undefined"],
    });
  });

  test("an event without a listener is queued until one is added, and a listener's error is recorded", async () => {
    async function listenForTriggers(crontab, { sleep }) {
      const { task: tasks } = CAT.agent;
      const { id } = await tasks.create({ name: "Poll", crontab, mode: "event" });
      const receivedNames = [];
      async function waitForRunEnd(runCount) {
        while (!(await tasks.listRuns(id)).at(-runCount)?.endtime) await sleep(20);
      }
      tasks.removeListener(tasks.addListener(id, () => receivedNames.push("removed")));
      await tasks.runNow(id);
      await waitForRunEnd(1);
      tasks.addListener(id, ({ name }) => receivedNames.push(name));
      await waitForRunEnd(2);
      tasks.addListener(id, () => Promise.reject(new Error("broken")));
      await tasks.runNow(id);
      await waitForRunEnd(3);
      return { receivedNames, errors: (await tasks.listRuns(id)).map(({ error }) => error?.slice(0, 12) ?? "") };
    }
    assert.deepEqual(await margay.run(listenForTriggers, YEARLY_CRONTAB, { meta }), {
      receivedNames: ["Poll", "Poll"],
      errors: ["broken", "", "No open page"],
    });
  });
});

suite("scheduled tasks", (margay) => {
  test("after a restart of the browser and the worker, the alarm runs a turn and reaches one listening page", async () => {
    async function listenForTriggers(_, { callTest }) {
      const { id } = await CAT.agent.task.create({ name: "Tick", crontab: "* * * * *", mode: "event" });
      CAT.agent.task.addListener(id, (trigger) => callTest(trigger));
      await callTest("listening");
    }
    margay.model.setDefaultReply("done");
    const script = await margay.installTestScript(meta, listenForTriggers);
    const callOptions = { as: script.id };
    const { id } = await margay.call(
      "tasks.create",
      { name: "Turn", crontab: "* * * * *", prompt: "tick" },
      callOptions,
    );
    await margay.restart();
    // An unpacked extension registers its scripts again at every browser start.
    const managePage = await margay.openPage("manage.html");
    await waitUntil(() => managePage.evaluate(async () => (await chrome.userScripts.getScripts()).length));
    await managePage.close();
    const triggers = [];
    const onScriptCall = (payload) => payload.triggeredAt && triggers.push(payload.triggeredAt);
    for (const _ of ["one page", "another"])
      await (await script.start(listenForTriggers, null, { onScriptCall })).result;
    await margay.killWorker();
    const killTimestamp = Date.now();
    await waitUntil(() => triggers.some((timestamp) => timestamp > killTimestamp), { timeoutMs: 100_000 });
    const findFinishedRun = async () =>
      (await margay.call("tasks.runs", { id }, callOptions)).find(
        ({ starttime, endtime }) => starttime > killTimestamp && endtime,
      );
    assert.equal((await waitUntil(findFinishedRun)).answer, "done");
    assert.equal(new Set(triggers).size, triggers.length);
    await script.remove();
    assert.deepEqual(await margay.call("tasks.listAll"), []);
  });

  test("the user adds, runs, pauses and deletes a task", async (context) => {
    const page = await openSection(context, margay, "tasks");
    await page.getByText("No scheduled tasks yet").waitFor();
    await checkPage(page, "tasks-empty");
    await page.getByRole("link", { name: "Add a task" }).click();
    await page.getByLabel("Name").fill("Morning brief");
    await page.getByLabel("Cron expression").fill("every day");
    await page.getByLabel("Prompt").fill("What is new?");
    await page.getByRole("button", { name: "Save" }).click();
    await page.getByText("is not a cron expression").waitFor();
    await page.getByText("Mondays at 9:00").click();
    await page.getByRole("button", { name: "Save" }).click();
    margay.model.reply("Nothing much.");
    await page.getByRole("button", { name: "Run Morning brief now" }).click();
    await page.getByText("Succeeded").waitFor();
    await checkPage(page, "tasks-list");
    await page.getByRole("switch").click();
    await waitUntil(async () => !(await margay.call("tasks.listAll"))[0].enabled);
    await page.getByRole("link", { name: "Morning brief" }).click();
    await page.getByText("Nothing much.").waitFor();
    await checkPage(page, "tasks-task");
    await page.goBack();
    await page.getByRole("button", { name: "Delete Morning brief" }).click();
    await page.getByText("No scheduled tasks yet").waitFor();
  });
});
