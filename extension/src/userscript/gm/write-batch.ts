// Collects the value writes of one microtask, so that they cross to the session and are stored together.
import type { ValueChanges, WriteRejections } from "../link";
import { appendItem, createDict, type Dict, forEachEntry, forEachItem, pageWindow } from "../sandbox/builtins";
import type { ScriptLink } from "../sandbox/script-link";

/** Past this total, other pages' listeners receive only the last value of a key that was written repeatedly. */
const MAX_SUPERSEDED_CHARS = 256 << 10;
/** A frame can be removed synchronously, after which its microtasks do not run. */
const isFrame = pageWindow.top !== pageWindow;

interface PendingWrite {
  changes: ValueChanges;
  onStored(): void;
  onError(message: string): void;
}

export function createWriteBatch(link: ScriptLink) {
  let texts = createDict<Dict<string | null>>();
  let superseded: ValueChanges = [];
  let supersededLength = 0;
  let writes: PendingWrite[] = [];

  function sendBatch(): void {
    const changes: ValueChanges = [];
    forEachEntry(texts, (key, text) => appendItem(changes, [key, text]));
    const params = { changes, superseded };
    const sentWrites = writes;
    texts = createDict();
    superseded = [];
    supersededLength = 0;
    writes = [];
    link.request("writeValues", params, {
      result: (rejections: WriteRejections) => settleWrites(sentWrites, rejections),
      error: (message) => forEachItem(sentWrites, ({ onError }) => onError(message)),
    });
  }

  function setText(key: string, text: string | null): void {
    const previousText = texts[key];
    texts[key] = text;
    if (previousText === undefined) return;
    supersededLength += key.length + (previousText?.length ?? 0);
    if (supersededLength <= MAX_SUPERSEDED_CHARS) appendItem(superseded, [key, previousText]);
  }

  return {
    addWrite(write: PendingWrite): void {
      if (writes.length === 0 && !isFrame) link.scheduleRequest(sendBatch);
      forEachItem(write.changes, (pair) => setText(pair[0], pair[1]));
      appendItem(writes, write);
      if (isFrame) sendBatch();
    },
    /** By key, the JSON text that has not been sent yet, or null for a deletion. */
    getUnsentTexts: (): Dict<string | null> => texts,
  };
}

/** A write fails only if one of its own keys was rejected. */
function settleWrites(writes: PendingWrite[], rejections: WriteRejections): void {
  const messages = createDict<Dict<string>>();
  forEachItem(rejections, (pair) => {
    messages[pair[0]] = pair[1];
  });
  forEachItem(writes, ({ changes, onStored, onError }) => {
    let message: string | undefined;
    forEachItem(changes, (pair) => {
      message ??= messages[pair[0]];
    });
    if (message === undefined) onStored();
    else onError(message);
  });
}
