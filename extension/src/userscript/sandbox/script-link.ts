// The script's side of the message link to its session.
import {
  type LinkMethod,
  type LinkNotifications,
  type LinkParams,
  type LinkReply,
  type LinkRequest,
  RELOAD_MESSAGE,
} from "../link";
import {
  type AnyFunction,
  createDeferred,
  createDict,
  type Dict,
  Error,
  forEachEntry,
  intrinsics,
  pageConsole,
  scheduleMicrotask,
} from "./builtins";

export interface ReplyHandlers {
  result?: AnyFunction;
  error?: (message: string) => void;
  event?: AnyFunction;
}

/** Rejects with an error whose stack ends with that of this function's caller, which includes the calling script's line. */
export function createRejecter(reject: (error: Error) => void): (message: string) => void {
  const callSite = new Error();
  return (message) => {
    const error = new Error(message);
    error.stack = `${error.stack}\n${callSite.stack}`;
    reject(error);
  };
}

/**
 * `send` returns false if the extension was reloaded or disabled after it injected the script.
 * Not a class: these functions must not be reachable through a prototype.
 */
export function createLink(send: (request: LinkRequest) => boolean) {
  const pendingRequests = createDict<Dict<ReplyHandlers>>();
  const notificationHandlers = createDict<Dict<AnyFunction>>();
  let lastId = 0;
  let isInvalidated = false;
  let scheduledRequest: (() => void) | undefined;

  function sendScheduledRequest(): void {
    const sendRequest = scheduledRequest;
    scheduledRequest = undefined;
    sendRequest?.();
  }

  /** Fails every pending request with `RELOAD_MESSAGE`. */
  function invalidate(): void {
    if (!isInvalidated) pageConsole.error(RELOAD_MESSAGE);
    isInvalidated = true;
    forEachEntry(pendingRequests, (id, { error }) => {
      delete pendingRequests[id];
      if (error) scheduleMicrotask(() => error(RELOAD_MESSAGE));
    });
  }

  /** Sends a request and returns its id. An error without a handler is logged to the console. */
  function request<M extends LinkMethod>(
    method: M,
    params: LinkParams<M>,
    handlers?: ReplyHandlers,
    blob: LinkRequest["blob"] = null,
  ): number {
    sendScheduledRequest();
    const id = ++lastId;
    if (handlers) pendingRequests[id] = createDict(handlers);
    if (!send({ id, method, params, blob })) invalidate();
    return id;
  }

  return {
    request,
    invalidate,
    isInvalidated: (): boolean => isInvalidated,
    hasOpenRequests: (): boolean => intrinsics.keys(pendingRequests).length > 0,

    /** Calls `sendRequest` in a microtask, or before the next request. `isInvalidated` is current when this returns. */
    scheduleRequest(sendRequest: () => void): void {
      request("probe", null);
      scheduledRequest = sendRequest;
      scheduleMicrotask(sendScheduledRequest);
    },

    /** Sends a request, and returns a promise of `convert(result)`. */
    requestAsync<M extends LinkMethod>(method: M, params: LinkParams<M>, convert?: AnyFunction): Promise<unknown> {
      const { promise, resolve, reject } = createDeferred();
      const handleResult = (data: unknown) => {
        try {
          resolve(convert?.(data));
        } catch (error) {
          reject(error);
        }
      };
      request(method, params, { result: handleResult, error: createRejecter(reject) });
      return promise;
    },

    cancel(id: number): void {
      pendingRequests[id] = createDict<ReplyHandlers>({ error() {} });
      request("cancel", id);
    },

    on<N extends keyof LinkNotifications>(kind: N, handler: (data: LinkNotifications[N]) => void): void {
      notificationHandlers[kind] = handler;
    },

    receive({ id, kind, data }: LinkReply): void {
      const handlers = pendingRequests[id];
      if (kind === "event") handlers?.event?.(data);
      else if (kind !== "result" && kind !== "error") notificationHandlers[kind]?.(data);
      else {
        delete pendingRequests[id];
        if (kind === "result") handlers?.result?.(data);
        else if (handlers?.error) handlers.error(data as string);
        else pageConsole.error(`Margay: ${data}`);
      }
    },
  };
}

export type ScriptLink = ReturnType<typeof createLink>;
