// A queue of dialogs that non-component code opens and awaits. One dialog is displayed at a time.
import { signal } from "@preact/signals";
import { type ComponentChild, Fragment } from "preact";

const queue = signal<readonly { dialog: ComponentChild }[]>([]);

/** Resolves with what the dialog passes to `close`. */
export function showDialog<Result>(createDialog: (close: (result: Result) => void) => ComponentChild): Promise<Result> {
  const { promise, resolve } = Promise.withResolvers<Result>();
  const entry = {
    dialog: createDialog((result) => {
      queue.value = queue.value.filter((other) => other !== entry);
      resolve(result);
    }),
  };
  queue.value = [...queue.value, entry];
  return promise;
}

export function QueuedDialog() {
  const [entry] = queue.value;
  return entry ? <Fragment key={entry}>{entry.dialog}</Fragment> : null;
}
