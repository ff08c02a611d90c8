import { useEffect } from "preact/hooks";
import { useCore } from "../data/use-core";

const POLL_INTERVAL_MS = 750;

/** Whether the browser allows Margay to run user scripts; `undefined` until the first response. */
export function useScriptAccess(): boolean | undefined {
  const access = useCore("scripts.access", {});
  const isAllowed = access.data?.allowed;

  // Chromium fires no event for the "Allow user scripts" toggle. The `scripts.access` call also makes the core register
  // the scripts once the toggle is on.
  useEffect(() => {
    const timer = isAllowed ? undefined : setInterval(access.refresh, POLL_INTERVAL_MS);
    addEventListener("focus", access.refresh);
    return () => {
      clearInterval(timer);
      removeEventListener("focus", access.refresh);
    };
  }, [isAllowed, access.refresh]);

  return isAllowed;
}
