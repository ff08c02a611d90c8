// The port's message format: JSON text, with binary data in separate messages. The core's side is
// `src/worker/port_client.rs` and `src/app/connection.rs`.
import type { CoreError } from "./generated";

/** The broadcast channel on which the worker publishes each topic whose data has changed. */
export const TOPIC_CHANNEL = "margay-topics";

export type RequestFrame =
  | { id: number; method: string; params: unknown; as?: string | undefined }
  | { id: number; cancel: true }
  | { callbackId: number; params: unknown }
  | { callbackId: number; errorMessage: string };

/** The core sends arrays of these. */
export type Frame =
  | { id: number; result: unknown }
  | { id: number; error: CoreError }
  | { id: number; event: unknown }
  | { id: number | null; callbackId: number; name: string; data: unknown }
  | { cancelledCallbackId: number }
  | { notification: string; data: unknown }
  | { crashed: true };

/** A binary event of the call `id`. It is a port message of its own. */
export interface BinaryFrame {
  id: number;
  binary: Uint8Array<ArrayBuffer> | Blob;
}

/** A Blob among a request's parameters. It is posted by handle before the request, whose JSON has its index. */
export class BlobParam {
  constructor(readonly blob: Blob) {}
}

/**
 * Serializes `value`, and appends each `BlobParam` to `blobs`. Replaces lone surrogates, which the core and providers
 * reject.
 */
export const toJson = (value: unknown, blobs: Blob[] = []): string =>
  JSON.stringify(value, (_, part) => {
    if (typeof part === "string") return part.toWellFormed();
    return part instanceof BlobParam ? blobs.push(part.blob) - 1 : part;
  });

/** Chromium rejects a message over 64 MiB, and a character takes up to two bytes. */
const MAX_CHUNK_CHARS = 8 << 20;
/** The prefix of every chunk except the last. No JSON text starts with either marker. */
const CONTINUATION_MARKER = "+";
const FINAL_MARKER = ".";

export function postInChunks(port: { postMessage(text: string): void }, text: string): void {
  if (text.length <= MAX_CHUNK_CHARS) {
    port.postMessage(text);
    return;
  }
  for (let start = 0; start < text.length; start += MAX_CHUNK_CHARS) {
    const end = start + MAX_CHUNK_CHARS;
    port.postMessage((end < text.length ? CONTINUATION_MARKER : FINAL_MARKER) + text.slice(start, end));
  }
}

/** Creates a port listener that reassembles chunked text for `listener`, and passes other messages to `onBinary`. */
export function createChunkListener<B>(
  listener: (text: string) => void,
  onBinary: (message: B) => void,
): (message: string | B) => void {
  let chunks: string[] = [];
  return (text) => {
    if (typeof text !== "string") return onBinary(text);
    if (text[0] !== CONTINUATION_MARKER && text[0] !== FINAL_MARKER) return listener(text);
    chunks.push(text.slice(1));
    if (text[0] === CONTINUATION_MARKER) return;
    const joinedText = chunks.join("");
    chunks = [];
    listener(joinedText);
  };
}
