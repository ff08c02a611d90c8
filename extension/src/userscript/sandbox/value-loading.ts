// Defers a script that reads values synchronously until its values are loaded. Other scripts are not delayed.
import type { ScriptContext } from "../gm/script";
import { getValueStore } from "../gm/values";
import { appendItem, createDict, pageConsole } from "./builtins";

interface PendingScript {
  /** Undefined until loading the script's values has succeeded or failed. */
  resume: (() => void) | undefined;
}

/** Pending scripts start in the order in which they reached their `@run-at` phase. */
const queue: PendingScript[] = [];
let nextIndex = 0;

function drainQueue(): void {
  while (nextIndex < queue.length && queue[nextIndex]?.resume) queue[nextIndex++]?.resume?.();
}

/** Called at `document_start`, whatever the script's `@run-at`. */
export function preloadValues(script: ScriptContext): void {
  const { bootstrap, secrets, link, world } = script;
  if (!secrets) return;
  if (bootstrap.writesValues && world.hasJournal()) link.request("recoverValues", null);
  if (!bootstrap.readsValuesSynchronously) return;
  // This adds the handler that receives the copy.
  getValueStore(script);
  link.request("preloadValues", null);
}

export function startWithValues(script: ScriptContext, start: () => void): void {
  if (!script.secrets || !script.bootstrap.readsValuesSynchronously) return void start();
  const { isLoaded } = getValueStore(script);
  const pendingScript = createDict<PendingScript>({ resume: undefined });
  // No order is guaranteed at `document-start`, and waiting for another script could miss that phase.
  const isOrdered = script.bootstrap.runAt !== "document-start";
  if (isOrdered) appendItem(queue, pendingScript);
  const settleLoad = (resume: () => void) => {
    if (pendingScript.resume) return;
    pendingScript.resume = resume;
    if (isOrdered) drainQueue();
    else resume();
  };
  if (!isLoaded()) {
    script.link.request("loadValues", null, {
      result: () => settleLoad(start),
      error: (message) => settleLoad(() => pageConsole.error(`Margay: ${message}`)),
    });
  }
  if (isLoaded()) settleLoad(start);
}
