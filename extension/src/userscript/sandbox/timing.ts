// Decides whether and when a script starts. Every script is injected at document-start and deferred to its `@run-at`.
import type { GuardRegex, RunAt, UrlGuard } from "../../protocol/generated";
import {
  appendItem,
  callFunction,
  captureGetter,
  createDict,
  exec,
  forEachItem,
  pageWindow,
  RegExp,
  scheduleTimeout,
} from "./builtins";
import { addPersistentListener, onDocumentReplaced } from "./document-open";

const getReadyState = captureGetter<DocumentReadyState>(Document.prototype, "readyState");
const getBody = captureGetter<HTMLElement | null>(Document.prototype, "body");

/** Tests the page's URL against the `include` and `exclude` rules that match patterns cannot express. */
export function matchesGuard({ include, exclude }: UrlGuard): boolean {
  const { protocol, host, pathname, search, hash } = location;
  const url = `${protocol}//${host}${pathname}${search}${hash}`;
  const matchesAnyRule = (rules: GuardRegex[], resultIfInvalid: boolean) => {
    let isMatch = false;
    forEachItem(rules, ({ source, flags }) => {
      try {
        isMatch ||= callFunction(exec, new RegExp(source, flags), url) !== null;
      } catch {
        isMatch ||= resultIfInvalid;
      }
    });
    return isMatch;
  };
  return matchesAnyRule(include, false) && !matchesAnyRule(exclude, true);
}

/** Calls `start` once, after the document is parsed. */
function runAfterParsing(start: () => void): void {
  if (callFunction(getReadyState, document) !== "loading") return void scheduleTimeout(0, start);
  let hasStarted = false;
  const startOnce = () => {
    if (hasStarted) return;
    hasStarted = true;
    start();
  };
  const startIfComplete = () => callFunction(getReadyState, document) === "complete" && startOnce();
  addPersistentListener(pageWindow, "DOMContentLoaded", startOnce);
  // DOMContentLoaded never fires in a page that calls `stop()`.
  addPersistentListener(document, "readystatechange", startIfComplete);
  // A page may open, write and close the document before the listeners are added again.
  onDocumentReplaced(() => callFunction(getReadyState, document) !== "loading" && startOnce());
}

function runWhenBodyExists(start: () => void): void {
  const observer = new MutationObserver(() => {
    if (!callFunction(getBody, document)) return;
    observer.disconnect();
    start();
  });
  observer.observe(document, { childList: true, subtree: true });
  runAfterParsing(start);
}

interface QueuedScript {
  position: number;
  start(): void;
}

function createStartQueue(waitForPhase: (onReady: () => void) => void) {
  let queue: QueuedScript[] = [];
  return (script: QueuedScript) => {
    if (queue.length === 0) {
      waitForPhase(() => {
        const readyScripts = queue;
        queue = [];
        forEachItem(readyScripts, ({ start }) => start());
      });
    }
    appendItem(queue, script);
    for (
      let index = queue.length - 1;
      index > 0 && (queue[index - 1] as QueuedScript).position > script.position;
      index--
    ) {
      queue[index] = queue[index - 1] as QueuedScript;
      queue[index - 1] = script;
    }
  };
}

const SCHEDULERS_BY_RUN_AT = createDict({
  "document-start": ({ start }: QueuedScript) => start(),
  "document-body": createStartQueue(runWhenBodyExists),
  "document-end": createStartQueue(runAfterParsing),
  "document-idle": createStartQueue((onReady) => runAfterParsing(() => scheduleTimeout(0, onReady))),
});

export function scheduleScript(runAt: Exclude<RunAt, "context-menu">, script: QueuedScript): void {
  SCHEDULERS_BY_RUN_AT[runAt](script);
}
