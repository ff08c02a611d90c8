// An error from the core is created when its frame arrives, so its own stack has no frame of the calling script.
import { MargayError } from "../../protocol/errors";

type ApiMethod = (...parameters: unknown[]) => unknown;

/** Replaces the frames of `error` with those of `callSite`. V8 starts a stack with the message; Firefox does not. */
function copyStack(error: Error, callSite: Error): void {
  error.stack = callSite.stack?.replace(/^Error(?=\n)/, () => String(error)) ?? "";
}

function wrapMethod(method: ApiMethod): ApiMethod {
  return function (this: unknown, ...parameters) {
    const result = method.apply(this, parameters);
    if (!(result instanceof Promise)) return result;
    const callSite = new Error();
    return result.catch((error: unknown) => {
      if (error instanceof MargayError) copyStack(error, callSite);
      throw error;
    });
  };
}

/** Makes each own method of `api` reject with the stack of its caller. It modifies and returns `api`. */
export function attachCallerStacks<Api extends object>(api: Api): Api {
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(api))) {
    if (typeof value !== "function" || name === "constructor") continue;
    Object.defineProperty(api, name, { value: wrapMethod(value) });
  }
  return api;
}
