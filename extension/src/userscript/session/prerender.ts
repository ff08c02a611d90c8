// A prerendered page may never be activated, so its scripts' calls with side effects wait for activation.
import { type CallOptions, Client, type Method, type Params, type Result } from "../../protocol/client";
import { addPersistentListener } from "../sandbox/document-open";

const METHODS_WITHOUT_EFFECTS = new Set<Method>([
  "gm.syncValues",
  "gm.publishValues",
  "gm.isPrivate",
  "gm.confirmConnection",
]);

let activation: Promise<void> | undefined;

/** Callers resume in the order of their calls. */
export function waitForActivation(): Promise<void> {
  activation ??= new Promise((resolve) => {
    addPersistentListener(document, "prerenderingchange", () => document.prerendering || resolve());
  });
  return activation;
}

export class PrerenderAwareClient extends Client {
  override call<M extends Method>(method: M, params: Params<M>, options?: CallOptions<M>): Promise<Result<M>> {
    if (!document.prerendering || METHODS_WITHOUT_EFFECTS.has(method)) return super.call(method, params, options);
    return waitForActivation().then(() => super.call(method, params, options));
  }
}

declare global {
  interface Document {
    /** Defined only in Chromium. */
    readonly prerendering?: boolean;
  }
}
