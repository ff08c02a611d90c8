import { useEffect } from "preact/hooks";
import type { Method, Params, Result } from "../../protocol/client";
import { core } from "../../protocol/page";
import { type AsyncResource, useAsync } from "./use-async";

/** Calls `method` on mount, when `params` change, and whenever the core publishes a change to one of `topics`. */
export function useCore<M extends Method>(
  method: M,
  params: Params<M>,
  topics: readonly string[] = [],
  actingScriptId?: string,
): AsyncResource<Result<M>> {
  const resource = useAsync(
    () => core.call(method, params, { repeat: true, ...(actingScriptId && { as: actingScriptId }) }),
    [method, actingScriptId, JSON.stringify(params)],
  );

  useEffect(() => {
    const unsubscribers = topics.map((topic) => core.watch(topic, resource.refresh));
    return () => {
      for (const unsubscribe of unsubscribers) unsubscribe();
    };
  }, [resource.refresh, topics.join()]);

  return resource;
}
