// Loads the WASM core, and replaces it after a panic.
import newBindings from "core-bindings";
import type { Worker } from "#core";
import { hostBindings } from "./host-bindings";

const CORE_DIRECTORY_URL = `${location.origin}/core/`;

/** Streaming would leave two more copies of each file in memory until the next full collection. */
const instantiateModule: typeof WebAssembly.instantiateStreaming = async (response, imports) => {
  const bytes = await (await response).arrayBuffer();
  const instantiated = WebAssembly.instantiate(bytes, imports);
  // The compiler has its own copy now, and transferring `bytes` to a closed port frees them immediately.
  const { port1, port2 } = new MessageChannel();
  port2.close();
  port1.postMessage(null, [bytes]);
  return instantiated;
};

function loadCore(): { worker: Promise<Worker>; detachCallbacks(): void } {
  const bindings = newBindings(CORE_DIRECTORY_URL, instantiateModule);
  const initialization = bindings.default({ module_or_path: `${CORE_DIRECTORY_URL}core_bg.wasm` });
  return {
    worker: initialization.then(() => new bindings.Worker(hostBindings, chrome.runtime.getURL(""))),
    // Timers and requests that the crashed instance started must not call back into it.
    detachCallbacks: bindings.__wbg_reset_state,
  };
}

let core = loadCore();
const crashListeners: (() => void)[] = [];

/** Runs `callback` once the core is ready, in call order. */
export function withCore(callback: (core: Worker) => void): void {
  void core.worker.then(callback);
}

export function addCrashListener(listener: () => void): void {
  crashListeners.push(listener);
}

/** A trap or a stack overflow leaves the module's memory in an unknown state. */
function recoverFromCrash(exception: unknown): void {
  const isStackOverflow = exception instanceof Error && /call stack size|too much recursion/.test(exception.message);
  if (!(exception instanceof WebAssembly.RuntimeError || isStackOverflow)) return;
  for (const listener of crashListeners) listener();
  core.detachCallbacks();
  core = loadCore();
}

addEventListener("error", (event) => recoverFromCrash(event.error));
addEventListener("unhandledrejection", (event) => recoverFromCrash(event.reason));
