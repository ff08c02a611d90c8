import { ArrowUp, Square } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { IconButton } from "../ui";
import { t } from "./i18n";

/** The default double-click interval of Windows and macOS. */
const DOUBLE_CLICK_INTERVAL_MS = 500;

interface SendButtonProps {
  isBusy: boolean;
  canSend: boolean;
  onSend: () => void;
  onStop: () => unknown;
}

/** Send, or Stop during a turn. Each replaces the other under the pointer, so neither takes a double click's second click. */
export function SendButton({ isBusy, canSend, onSend, onStop }: SendButtonProps) {
  const [wasJustSent, setWasJustSent] = useState(false);

  useEffect(() => {
    if (!wasJustSent) return;
    const timer = setTimeout(() => setWasJustSent(false), DOUBLE_CLICK_INTERVAL_MS);
    return () => clearTimeout(timer);
  }, [wasJustSent]);

  function handleSend({ detail: clickCount }: MouseEvent) {
    if (clickCount > 1) return;
    setWasJustSent(true);
    onSend();
  }

  const handleStop = ({ detail: clickCount }: MouseEvent) => clickCount <= 1 && onStop();

  return isBusy ? (
    <IconButton
      key="stop"
      small
      variant="secondary"
      icon={Square}
      label={t("chatStop")}
      disabled={wasJustSent}
      onClick={handleStop}
    />
  ) : (
    <IconButton
      key="send"
      small
      variant="primary"
      icon={ArrowUp}
      label={t("chatSend")}
      disabled={!canSend}
      onClick={handleSend}
    />
  );
}
