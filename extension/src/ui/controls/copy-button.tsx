import { Check, Copy } from "lucide-preact";
import { useState } from "preact/hooks";
import { t } from "../i18n";
import { IconButton } from "./button";

const CONFIRMATION_DURATION_MS = 1500;

export function CopyButton({ text, label = t("uiCopy") }: { text: string; label?: string }) {
  const [isCopied, setCopied] = useState(false);

  async function copyText() {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), CONFIRMATION_DURATION_MS);
  }

  return (
    <IconButton small icon={isCopied ? Check : Copy} label={isCopied ? t("uiCopied") : label} onClick={copyText} />
  );
}
