import { useEffect, useState } from "preact/hooks";
import { t } from "./i18n";
import type { WaitState } from "./streaming-message";

/** Shows why no request is in flight, with a countdown if `endTimestamp` is known. */
export function WaitStatus({ wait: { reason, endTimestamp } }: { wait: WaitState }) {
  const [, setTick] = useState(0);
  const remainingSeconds = endTimestamp === undefined ? undefined : Math.ceil((endTimestamp - Date.now()) / 1000);
  const hasElapsed = remainingSeconds !== undefined && remainingSeconds <= 0;

  useEffect(() => {
    if (hasElapsed) return;
    const timer = setInterval(() => setTick((tick) => tick + 1), 250);
    return () => clearInterval(timer);
  }, [hasElapsed]);

  return hasElapsed ? null : <p class="muted small">{t(`chatWait_${reason}`, remainingSeconds ?? "")}</p>;
}
