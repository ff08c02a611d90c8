import { useEffect, useMemo, useState } from "preact/hooks";

export interface AsyncResource<Data> {
  /** The latest result. It is retained during a reload, so that a list does not flicker while its filter changes. */
  data?: Data;
  error?: unknown;
  isLoading: boolean;
  /** Reloads. Resolves once `data` or `error` is updated, and never rejects. */
  refresh(): Promise<void>;
}

/** Runs `load` on mount and whenever `inputs` change. Results for previous inputs are discarded. */
export function useAsync<Data>(load: () => Promise<Data>, inputs: readonly unknown[]): AsyncResource<Data> {
  const [state, setState] = useState<{ data?: Data; error?: unknown; sourceLoader?: object }>({});

  const loader = useMemo(() => {
    let pendingLoad: Promise<void> | undefined;
    let isStale = false;

    // Refreshes requested during a load are coalesced into one more load, so a burst of changes costs two calls.
    async function loadWhileStale() {
      while (isStale && self.isActive) {
        isStale = false;
        const result = await load().then(
          (data) => ({ data }),
          (error: unknown) => ({ error }),
        );
        if (self.isActive) setState({ ...result, sourceLoader: self });
      }
      pendingLoad = undefined;
    }

    const self = {
      isActive: true,
      async refresh() {
        isStale = true;
        pendingLoad ??= loadWhileStale();
        await pendingLoad;
      },
    };
    return self;
  }, inputs);

  useEffect(() => {
    loader.refresh();
    return () => {
      loader.isActive = false;
    };
  }, [loader]);

  return { data: state.data, error: state.error, isLoading: state.sourceLoader !== loader, refresh: loader.refresh };
}
