import { signal } from "@preact/signals";
import { CircleAlert, CircleCheck, X } from "lucide-preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { getErrorMessage } from "../errors";
import { t } from "../i18n";
import "./overlay.css";

const SHORT_TOAST_DURATION_MS = 4000;
const LONG_TOAST_DURATION_MS = 8000;

export interface Toast {
  message: string;
  isError?: boolean;
  action?: { label: string; run: () => void };
  /** Called when the toast times out or is dismissed without `action` being run. */
  onExpire?: () => void;
}

const visibleToasts = signal<readonly Toast[]>([]);

export function showToast(entry: Toast): void {
  visibleToasts.value = [...visibleToasts.value, entry];
}

export function hideToast(entry: Toast): void {
  visibleToasts.value = visibleToasts.value.filter((other) => other !== entry);
}

/** Displays a success toast, with an optional action button. */
export function showSuccessToast(message: string, action?: Toast["action"]): void {
  showToast({ message, action });
}

export function showErrorToast(error: unknown): void {
  showToast({ message: getErrorMessage(error), isError: true });
}

function ToastView({ entry, isPaused }: { entry: Toast; isPaused: boolean }) {
  const { message, isError, action, onExpire } = entry;

  function closeToast(onClosed?: () => void) {
    hideToast(entry);
    onClosed?.();
  }

  useEffect(() => {
    if (isPaused) return;
    const timer = setTimeout(
      () => closeToast(onExpire),
      isError || action ? LONG_TOAST_DURATION_MS : SHORT_TOAST_DURATION_MS,
    );
    return () => clearTimeout(timer);
  }, [isPaused]);

  return (
    <div class={`toast ${isError ? "tone-danger" : "tone-success"}`} role={isError ? "alert" : undefined}>
      {isError ? <CircleAlert /> : <CircleCheck />}
      <span class="grow">{message}</span>
      {action && (
        <button type="button" class="button button-small toast-action" onClick={() => closeToast(action.run)}>
          {action.label}
        </button>
      )}
      <button
        type="button"
        class="button button-ghost button-small button-icon"
        aria-label={t("uiDismiss")}
        onClick={() => closeToast(onExpire)}
      >
        <X />
      </button>
    </div>
  );
}

export function Toasts() {
  const region = useRef<HTMLElement>(null);
  const [isPaused, setPaused] = useState(false);
  const entries = visibleToasts.value;
  // Timeouts are paused while the region is hovered or focused.
  const updatePaused = () => setPaused(region.current?.matches(":hover, :focus-within") ?? false);

  useLayoutEffect(() => {
    // Reopening the popover moves it above a modal dialog that entered the top layer later.
    if (entries.length > 0 && document.querySelector(":modal")) region.current?.togglePopover(false);
    region.current?.togglePopover(true);
    setPaused(false);
  }, [entries]);

  return (
    <section
      ref={region}
      class="toasts"
      popover="manual"
      aria-label={t("uiNotifications")}
      aria-live="polite"
      onPointerMove={updatePaused}
      onPointerLeave={updatePaused}
      onFocusIn={updatePaused}
      onFocusOut={updatePaused}
    >
      {entries.map((entry) => (
        <ToastView key={entry} entry={entry} isPaused={isPaused} />
      ))}
    </section>
  );
}
