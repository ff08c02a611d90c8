declare namespace CAT {
  interface Agent {
    task: TaskApi;
  }

  /** This script's scheduled tasks. */
  interface TaskApi {
    /** Returns the existing task if one has the same options, so a script can call this on every page load. */
    create(options: TaskOptions): Promise<Task>;
    list(): Promise<Task[]>;
    get(id: string): Promise<Task | undefined>;
    /** With `revision`, it fails with status 409 if the task has changed since. */
    update(id: string, change: Partial<TaskOptions> & { revision?: number }): Promise<Task>;
    /** Resolves with whether the task existed. */
    remove(id: string): Promise<boolean>;
    /** Resolves when the run has begun. */
    runNow(id: string): Promise<void>;
    /** The last 50 runs, newest first. */
    listRuns(id: string): Promise<TaskRun[]>;
    /** For tasks with `mode: "event"`. Each event is delivered to only one of the listening pages. */
    addListener(taskId: string, callback: TaskListener): number;
    removeListener(listenerId: number): void;
  }

  interface TaskOptions {
    name: string;
    /** A cron expression (minute, hour, day of month, month, day of week) in the user's time zone. */
    crontab: string;
    /** "internal", the default, sends `prompt` to a model. "event" calls a listener. */
    mode?: "internal" | "event";
    enabled?: boolean;
    /** Shows a notification after each run, unless it succeeded with an empty answer. */
    notify?: boolean;
    prompt?: string;
    modelId?: string;
    /** Every run continues this conversation. Without it, each starts its own. */
    conversationId?: string;
    skills?: "auto" | string[];
    /** The maximum number of tool rounds in one run; 10 by default. */
    maxIterations?: number;
  }

  interface Task extends TaskOptions {
    id: string;
    mode: "internal" | "event";
    enabled: boolean;
    notify: boolean;
    revision: number;
    sourceScriptUuid: string;
    /** Absent while the task is disabled. */
    nextruntime?: number;
    lastruntime?: number;
    lastRunStatus?: TaskRun["status"];
    lastRunError?: string;
    lastRunErrorCode?: ErrorCode;
    createtime: number;
    updatetime: number;
  }

  interface TaskRun {
    number: number;
    starttime: number;
    endtime?: number;
    status: "running" | "success" | "error";
    error?: string;
    /** "cancelled" if the run was stopped. */
    errorCode?: ErrorCode;
    conversationId?: string;
    /** The start of the model's answer. */
    answer?: string;
    usage?: { inputTokens: number; outputTokens: number };
  }

  /** The run lasts until a returned promise settles, and fails if it rejects. */
  type TaskListener = (trigger: TaskTrigger) => unknown;

  interface TaskTrigger {
    taskId: string;
    name: string;
    crontab: string;
    triggeredAt: number;
  }
}
