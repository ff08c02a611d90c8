// The body of a request with `responseType: "stream"`.
import { createDict, Error } from "../sandbox/builtins";
import type { Bytes } from "./bytes";

const { ReadableStream } = globalThis;

export interface BodyStream {
  readable: unknown;
  write(bytes: Bytes): void;
  /** Ends the stream. If `reason` is set, reads reject with it. */
  end(reason?: string): void;
}

function createNativeStream(onCancel: () => void): BodyStream {
  let controller: ReadableStreamDefaultController<Bytes> | undefined;
  const source: UnderlyingDefaultSource<Bytes> = {
    start(streamController) {
      controller = streamController;
    },
    cancel() {
      controller = undefined;
      onCancel();
    },
  };
  return {
    readable: new ReadableStream(createDict(source)),
    write: (bytes) => controller?.enqueue(bytes),
    end: (reason) => (reason ? controller?.error(new Error(reason)) : controller?.close()),
  };
}

/** A `ReadableStream` substitute with a reader and an async iterator, but no `pipeTo` or `pipeThrough`. */
function createFallbackStream(onCancel: () => void): BodyStream {
  const pendingChunks: Bytes[] = [];
  let endState: { reason: string | undefined } | undefined;
  let nextChunk = Promise.withResolvers<void>();
  async function* drainChunks() {
    while (pendingChunks.length || !endState) {
      if (pendingChunks.length) yield* pendingChunks.splice(0);
      else {
        nextChunk = Promise.withResolvers();
        await nextChunk.promise;
      }
    }
    if (endState.reason) throw new Error(endState.reason);
  }
  const chunks = drainChunks();
  const endStream = (reason?: string) => {
    endState ??= { reason };
    nextChunk.resolve();
  };
  const reader = {
    read: () => chunks.next(),
    releaseLock() {},
    async cancel() {
      endStream();
      onCancel();
    },
  };
  return {
    readable: { getReader: () => reader, cancel: reader.cancel, [Symbol.asyncIterator]: () => chunks },
    write(bytes) {
      pendingChunks.push(bytes);
      nextChunk.resolve();
    },
    end: endStream,
  };
}

/** In Firefox's isolated worlds, `ReadableStream` belongs to the page and rejects objects from the isolated world. */
export const createStream = (globalThis as unknown) === window ? createNativeStream : createFallbackStream;
