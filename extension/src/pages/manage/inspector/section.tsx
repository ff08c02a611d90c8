import { Eraser, ScanSearch } from "lucide-preact";
import type { HttpExchange } from "../../../protocol/generated";
import {
  AsyncContent,
  Banner,
  Button,
  Card,
  callWithUndo,
  EmptyState,
  formatBytes,
  formatDuration,
  List,
  ListRow,
  locale,
  Page,
  PageHeader,
  useCore,
  useOwners,
} from "../../../ui";
import { buildHref, type SectionProps } from "../router";
import { ExchangeDetail } from "./detail";
import { t } from "./i18n";
import { ExchangeStatusBadge } from "./status";
import "./inspector.css";

const timeFormat = new Intl.DateTimeFormat(locale, { timeStyle: "medium" });

function formatSummary({ sentAt, modelId, bodyBytes, durationMs, httpStatus, stopReason }: HttpExchange): string {
  const parts = [
    timeFormat.format(sentAt),
    modelId,
    bodyBytes > 0 && formatBytes(bodyBytes),
    durationMs !== null && formatDuration(durationMs),
    httpStatus && `HTTP ${httpStatus}`,
    stopReason && t(`inspectorStop_${stopReason}`),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** Routes: `#/inspector` and `#/inspector/ID`. */
export default function InspectorSection({ path: [id] }: SectionProps) {
  const exchangesResource = useCore("inspector.list", {}, ["inspector"]);
  const { getOwnerName } = useOwners();

  if (id) {
    const exchange = exchangesResource.data?.find((candidate) => candidate.id === id);
    const title = exchange
      ? [getOwnerName(exchange.owner), " ", <ExchangeStatusBadge key="status" status={exchange.status} />]
      : t("inspectorTitle");
    return (
      <Page>
        <PageHeader
          title={title}
          description={exchange && formatSummary(exchange)}
          back={{ href: buildHref("inspector"), label: t("inspectorTitle") }}
        />
        <AsyncContent resource={exchangesResource}>
          {() =>
            exchange ? <ExchangeDetail exchange={exchange} /> : <Banner tone="warning">{t("inspectorGone")}</Banner>
          }
        </AsyncContent>
      </Page>
    );
  }

  const exchanges = exchangesResource.data ?? [];
  const clearButton = exchanges.length > 0 && (
    <Button icon={Eraser} onClick={() => callWithUndo("inspector.clear", {}, { message: t("inspectorCleared") })}>
      {t("inspectorClear")}
    </Button>
  );
  const renderRow = (exchange: HttpExchange) => (
    <ListRow
      key={exchange.id}
      title={getOwnerName(exchange.owner) || exchange.modelId}
      href={buildHref("inspector", exchange.id)}
      badges={<ExchangeStatusBadge status={exchange.status} />}
      description={formatSummary(exchange)}
    />
  );
  return (
    <Page>
      <PageHeader title={t("inspectorTitle")} description={t("inspectorIntro")} actions={clearButton} />
      <AsyncContent resource={exchangesResource}>
        {() =>
          exchanges.length > 0 ? (
            <List label={t("inspectorTitle")}>{exchanges.map(renderRow)}</List>
          ) : (
            <Card>
              <EmptyState icon={ScanSearch} title={t("inspectorEmpty")}>
                {t("inspectorEmptyHint")}
              </EmptyState>
            </Card>
          )
        }
      </AsyncContent>
    </Page>
  );
}
