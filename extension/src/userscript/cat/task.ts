import type { Client } from "../../protocol/client";
import { assertArgument } from "../../protocol/errors";

export function createTaskApi(client: Client): CAT.TaskApi {
  const listeners = new Map<number, { taskId: string; callback: CAT.TaskListener }>();
  let lastListenerId = 0;
  const getListeners = (id: string) => [...listeners.values()].filter(({ taskId }) => taskId === id);
  client.callbacks["task.listens"] = (id: string) => getListeners(id).length > 0;
  client.callbacks["task.trigger"] = async (trigger: CAT.TaskTrigger) => {
    await Promise.all(getListeners(trigger.taskId).map(async ({ callback }) => callback(trigger)));
  };
  const listTasks = () => client.call("tasks.list", {}, { repeat: true });
  return {
    create: (options) => client.call("tasks.create", options, { repeat: true }),
    list: listTasks,
    get: async (id) => (await listTasks()).find((candidate) => candidate.id === id),
    update: (id, options) => client.call("tasks.update", { id, options }),
    remove: (id) => client.call("tasks.remove", { id }),
    runNow: async (id) => void (await client.call("tasks.runNow", { id })),
    listRuns: (id) => client.call("tasks.runs", { id }, { repeat: true }),
    addListener(taskId, callback) {
      assertArgument(
        typeof taskId === "string" && typeof callback === "function",
        "addListener(taskId, callback): taskId must be a string, and callback a function.",
      );
      listeners.set(++lastListenerId, { taskId, callback });
      client.call("tasks.listen", { id: taskId }, { repeat: true }).catch(console.error);
      return lastListenerId;
    },
    removeListener: (id) => void listeners.delete(id),
  };
}
