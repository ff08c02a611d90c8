// Calls the core over a port that is opened when needed, and again after the worker has been stopped.

import { JSON_DEPTH, MEGABYTES } from "./constants";
import { createError, extractErrorMessage, MargayError } from "./errors";
import { type BinaryFrame, createChunkListener, type Frame, postInChunks, type RequestFrame, toJson } from "./frames";
import type { Methods } from "./generated";
import { RELOAD_MESSAGE } from "./reload-message";

export type Method = keyof Methods;
export type Params<M extends Method> = Methods[M]["params"];
export type Result<M extends Method> = Methods[M]["result"];

/** Handles a callback from the core. `signal` aborts when the core cancels the callback. */
export type CallbackHandler = (data: never, signal: AbortSignal) => unknown;

export interface CallOptions<M extends Method> {
  signal?: AbortSignal | undefined;
  /** The id of the script on whose behalf the user makes the call. */
  as?: string | undefined;
  onEvent?: (event: never) => void;
  callbacks?: Record<string, CallbackHandler>;
  /**
   * Retries the call if the worker stops during it, with the same parameters or the function's result. If unset, the
   * call fails.
   */
  repeat?: true | (() => Params<M>);
}

export interface Port {
  postMessage(message: string | Blob): void;
  onMessage: { addListener(listener: (message: string | BinaryFrame) => void): void };
  onDisconnect: { addListener(listener: () => void): void };
}

interface PendingCall extends CallOptions<Method> {
  method: Method;
  params: unknown;
  retryCount: number;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

const MAX_RETRY_COUNT = 20;
/** Fits any content within the size limits after JSON escaping. A longer request would only waste worker memory. */
const MAX_REQUEST_CHARS = 128 << 20;
const createCancelledError = () => createError("cancelled", "The call was cancelled.");

export class Client {
  /** Handlers for the core's notifications, by name. */
  readonly notificationHandlers: Record<string, (data: never) => void> = {};
  readonly callbacks: Record<string, CallbackHandler> = {};
  readonly #connect: () => Port;
  readonly #calls = new Map<number, PendingCall>();
  readonly #activeCallbacks = new Map<number, AbortController>();
  #port: Port | undefined;
  #lastId = 0;

  constructor(connect: () => Port) {
    this.#connect = connect;
  }

  async call<M extends Method>(method: M, params: Params<M>, options: CallOptions<M> = {}): Promise<Result<M>> {
    const { signal } = options;
    if (signal?.aborted) throw createCancelledError();
    const id = ++this.#lastId;
    const cancelCall = () => this.#port && this.#postRequest({ id, cancel: true });
    try {
      signal?.addEventListener("abort", cancelCall);
      return (await new Promise<unknown>((resolve, reject) => {
        this.#calls.set(id, { ...options, method, params, retryCount: 0, resolve, reject });
        this.#postRequest({ id, method, params, as: options.as });
      })) as Result<M>;
    } finally {
      signal?.removeEventListener("abort", cancelCall);
      this.#calls.delete(id);
    }
  }

  #postRequest(request: RequestFrame): void {
    const blobs: Blob[] = [];
    const text = encodeRequest(request, blobs);
    if (text.length > MAX_REQUEST_CHARS) throw createTooLargeError();
    try {
      this.#port ??= this.#openPort();
      for (const blob of blobs) this.#port.postMessage(blob);
      postInChunks(this.#port, text);
    } catch (error) {
      if (error instanceof MargayError) throw error;
      if (this.#port) this.#handleDisconnect(this.#port);
      else throw createError("interrupted", RELOAD_MESSAGE);
    }
  }

  #openPort(): Port {
    const port = this.#connect();
    port.onMessage.addListener(
      createChunkListener(
        (text) => {
          for (const frame of JSON.parse(text) as Frame[]) {
            try {
              this.#handleFrame(port, frame);
            } catch (error) {
              // An exception in one listener must not drop the other calls' results.
              reportError(error);
            }
          }
        },
        ({ id, binary }: BinaryFrame) => this.#handleFrame(port, { id, event: binary }),
      ),
    );
    port.onDisconnect.addListener(() => this.#handleDisconnect(port));
    return port;
  }

  #handleFrame(port: Port, frame: Frame): void {
    if ("callbackId" in frame) void this.#handleCallback(port, frame);
    else if ("event" in frame) this.#calls.get(frame.id)?.onEvent?.(frame.event as never);
    else if ("id" in frame) {
      const call = this.#calls.get(frame.id);
      this.#calls.delete(frame.id);
      if ("error" in frame) call?.reject(new MargayError(frame.error));
      else call?.resolve(frame.result);
    } else if ("cancelledCallbackId" in frame) this.#activeCallbacks.get(frame.cancelledCallbackId)?.abort();
    else if ("notification" in frame) this.notificationHandlers[frame.notification]?.(frame.data as never);
    else {
      // Repeating a call could crash the core again.
      const reason = "Margay hit an internal error and restarted. Try again, and report it if it recurs.";
      for (const call of this.#calls.values()) call.reject(createError("interrupted", reason));
      this.#calls.clear();
      this.#handleDisconnect(port);
    }
  }

  async #handleCallback(
    port: Port,
    { id, callbackId, name, data }: Extract<Frame, { callbackId: number }>,
  ): Promise<void> {
    const controller = new AbortController();
    this.#activeCallbacks.set(callbackId, controller);
    // Callback ids restart in a new worker, so a reply is sent only on the port that received the callback.
    const sendReply = (request: RequestFrame) => this.#port === port && this.#postRequest(request);
    try {
      const handler = (id === null ? undefined : this.#calls.get(id)?.callbacks?.[name]) ?? this.callbacks[name];
      if (!handler) throw new Error("The script is no longer listening.");
      sendReply({ callbackId, params: (await handler(data as never, controller.signal)) ?? null });
    } catch (error) {
      sendReply({ callbackId, errorMessage: extractErrorMessage(error) });
    }
    if (this.#port === port) this.#activeCallbacks.delete(callbackId);
  }

  #handleDisconnect(port: Port): void {
    if (this.#port !== port) return;
    this.#port = undefined;
    this.#activeCallbacks.clear();
    for (const [id, call] of [...this.#calls]) {
      try {
        if (call.signal?.aborted) throw createCancelledError();
        if (!call.repeat || ++call.retryCount > MAX_RETRY_COUNT) {
          throw createError("interrupted", "The browser stopped Margay during this call. Try again.");
        }
        const params = call.repeat === true ? call.params : call.repeat();
        this.#postRequest({ id, method: call.method, params, as: call.as });
      } catch (error) {
        this.#calls.delete(id);
        call.reject(error);
      }
    }
  }
}

const createTooLargeError = () =>
  createError(
    "invalid_argument",
    `The request is too large: a file may be ${MEGABYTES.file} MB and a message ${MEGABYTES.message} MB.`,
  );

function encodeRequest(request: RequestFrame, blobs: Blob[]): string {
  try {
    return toJson(request, blobs);
  } catch (error) {
    throw createError(
      "invalid_argument",
      `The arguments must be JSON, at most ${JSON_DEPTH} levels deep: ${extractErrorMessage(error)}`,
    );
  }
}
