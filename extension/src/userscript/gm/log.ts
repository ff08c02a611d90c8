// `GM_log`, and the `console` of a script whose console output is captured. Both also pass each line to the session.
import type { ScriptLogLevel } from "../../protocol/generated";
import type { SessionMethods } from "../link";
import { appendItem, createDict, type Dict, intrinsics, pageConsole, scheduleTimeout } from "../sandbox/builtins";
import { formatLogArguments } from "../sandbox/log-format";
import { type GmFunctions, memoizePerScript, type ScriptContext } from "./script";

const RATE_WINDOW_MS = 1_000;
const MAX_LINES_PER_WINDOW = 200;
const LOG_LEVELS = createDict<Dict<true>>({ debug: true, info: true, warn: true, error: true });
const { now } = Date;

const getLineRecorder = memoizePerScript("lineRecorder", (script) => {
  let windowStart = 0;
  let lineCount = 0;
  let droppedCount = 0;

  // Bypasses the link, which would send a batch of value writes early.
  const sendLine = (params: SessionMethods["log"]) =>
    script.world.sendRequest(script, { id: 0, method: "log", params, blob: null });

  function reportDroppedLines(): void {
    if (droppedCount) sendLine({ level: "warn", text: "", droppedCount });
    droppedCount = 0;
  }

  return (level: ScriptLogLevel, args: unknown[]): void => {
    if (!script.secrets || script.world.isPrivate()) return;
    const timestamp = now();
    if (timestamp >= windowStart + RATE_WINDOW_MS || timestamp < windowStart) {
      reportDroppedLines();
      windowStart = timestamp;
      lineCount = 0;
    }
    if (lineCount++ < MAX_LINES_PER_WINDOW) sendLine({ level, text: formatLogArguments(args), droppedCount: 0 });
    else if (!droppedCount++) scheduleTimeout(RATE_WINDOW_MS, reportDroppedLines);
  };
});

function writeLine(script: ScriptContext, method: ScriptLogLevel | "log", args: unknown[]): void {
  intrinsics.apply(pageConsole[method], undefined, args);
  getLineRecorder(script)(method === "log" ? "info" : method, args);
}

export function createLogFunctions(script: ScriptContext): GmFunctions {
  return {
    /** Takes ScriptCat's `(message, level, ...labels)`, and otherwise the arguments of `console.log`. */
    GM_log(...args: unknown[]) {
      const level = args.length > 1 ? args[1] : undefined;
      if (typeof level !== "string" || !LOG_LEVELS[level]) return writeLine(script, "log", args);
      const recordedArgs = [args[0]];
      for (let index = 2; index < args.length; index++) appendItem(recordedArgs, args[index]);
      getLineRecorder(script)(level as ScriptLogLevel, recordedArgs);
      args[1] = args[0];
      args[0] = `[${level}]`;
      intrinsics.apply(pageConsole[level as ScriptLogLevel], undefined, args);
    },
  };
}

/** The browser's console attributes each line to these wrappers instead of the script, so capturing is opt-in. */
export function createCapturingConsole(script: ScriptContext): Console {
  const createMethod =
    (method: ScriptLogLevel | "log") =>
    (...args: unknown[]) =>
      writeLine(script, method, args);
  return {
    ...pageConsole,
    debug: createMethod("debug"),
    log: createMethod("log"),
    info: createMethod("info"),
    warn: createMethod("warn"),
    error: createMethod("error"),
  };
}
