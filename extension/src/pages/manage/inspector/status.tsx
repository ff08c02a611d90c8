import type { ExchangeStatus } from "../../../protocol/generated";
import { Badge, type ColorTone } from "../../../ui";
import { t } from "./i18n";

const STATUS_TONES: Record<ExchangeStatus, ColorTone> = {
  running: "info",
  done: "success",
  incomplete: "warning",
  cancelled: "neutral",
  unsent: "danger",
  failed: "danger",
  retried: "warning",
  interrupted: "warning",
};

export function ExchangeStatusBadge({ status }: { status: ExchangeStatus }) {
  return <Badge tone={STATUS_TONES[status]}>{t(`inspector_${status}`)}</Badge>;
}
