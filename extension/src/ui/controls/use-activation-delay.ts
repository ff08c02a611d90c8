import { useEffect, useState } from "preact/hooks";

const ACTIVATION_DELAY_MS = 700;

/**
 * Whether the page has been visible for `ACTIVATION_DELAY_MS` since it last gained focus. This prevents clickjacking,
 * where a site opens the page under a click that was meant for the site.
 */
export function useActivationDelay(): boolean {
  const [hasElapsed, setElapsed] = useState(false);
  useEffect(() => {
    let timer: number | undefined;
    function restartTimer() {
      clearTimeout(timer);
      setElapsed(false);
      if (!document.hidden) timer = window.setTimeout(() => setElapsed(true), ACTIVATION_DELAY_MS);
    }
    const controller = new AbortController();
    addEventListener("focus", restartTimer, { signal: controller.signal });
    document.addEventListener("visibilitychange", restartTimer, { signal: controller.signal });
    restartTimer();
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, []);
  return hasElapsed;
}
