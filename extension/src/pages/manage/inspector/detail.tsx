import { Download } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { formatJson, LongText } from "../../../chat/long-text";
import type { HttpExchange, InspectedRequest, InspectedResponse } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  AsyncContent,
  Banner,
  Button,
  CodeBlock,
  downloadFile,
  formatBytes,
  formatDuration,
  formatNumber,
  Metrics,
  translateMessage,
  useAsync,
  useCore,
} from "../../../ui";
import { t } from "./i18n";

function RequestView({
  request: { method, url, headers, body, cut },
  size,
}: {
  request: InspectedRequest;
  size: string;
}) {
  const headerText = [`${method} ${url}`, ...headers.map(([name, value]) => `${name}: ${value}`)].join("\n");
  const formattedBody = useMemo(() => formatJson(body), [body]);
  return (
    <section class="inspector-message stack">
      <h2>{t("inspectorRequest")}</h2>
      <CodeBlock label={t("inspectorHeaders")} text={headerText} />
      <div class="row">
        <Button icon={Download} onClick={() => downloadFile("request.json", body, "application/json")}>
          {t("inspectorDownload")}
        </Button>
      </div>
      {cut && <Banner tone="warning">{t("inspectorCut", size)}</Banner>}
      <LongText text={formattedBody}>
        {(visibleText) => <CodeBlock label={t("inspectorBody", size)} text={visibleText} />}
      </LongText>
    </section>
  );
}

function ResponseContent({ response }: { response: InspectedResponse }) {
  const { status, statusText, headers, body, omittedBytes, text, thinking, toolCalls, unknownUrl } = response;
  const headerText = [`${status} ${statusText}`, ...headers.map(([name, value]) => `${name}: ${value}`)].join("\n");
  const formattedBody = useMemo(() => formatJson(body), [body]);
  const bodyLabel =
    omittedBytes > 0 ? t("inspectorResponseBodyCut", formatBytes(omittedBytes)) : t("inspectorResponseBody");
  return (
    <>
      {unknownUrl && <CodeBlock label={t("inspectorUnknownUrl")} text={unknownUrl} />}
      {/* Browsers report a redirect that is not followed as status 0, with no headers. */}
      {status > 0 && <CodeBlock label={t("inspectorResponseHeaders")} text={headerText} />}
      {thinking && <CodeBlock label={t("inspectorThinking")} text={thinking} />}
      {text && <CodeBlock label={t("inspectorText")} text={text} />}
      {toolCalls && <CodeBlock label={t("inspectorToolCalls")} text={toolCalls} />}
      {body && <CodeBlock label={bodyLabel} text={formattedBody} />}
    </>
  );
}

function ResponseView({ exchange: { id, status } }: { exchange: HttpExchange }) {
  const response = useAsync(() => core.call("inspector.response", { id }, { repeat: true }), [id, status]);
  const placeholder = (
    <p class="muted">{t(status === "running" ? "inspectorResponsePending" : "inspectorNoResponse")}</p>
  );
  return (
    <section class="inspector-message inspector-response stack">
      <h2>{t("inspectorResponse")}</h2>
      <AsyncContent resource={response}>
        {(data) => (data ? <ResponseContent response={data} /> : placeholder)}
      </AsyncContent>
    </section>
  );
}

function AttemptDetails({ exchange }: { exchange: HttpExchange }) {
  const { id, firstOutputMs, durationMs, usage, isUsageEstimated, bodyBytes } = exchange;
  const request = useCore("inspector.request", { id });
  const formatTime = (timeMs: number | null) => (timeMs === null ? "–" : formatDuration(timeMs));
  const metrics = [
    { label: t("inspectorFirstOutput"), value: formatTime(firstOutputMs) },
    { label: t("inspectorTotal"), value: formatTime(durationMs) },
    { label: t("inspectorInput"), value: formatNumber(usage.inputTokens) },
    { label: t("inspectorCached"), value: formatNumber(usage.cacheReadInputTokens ?? 0) },
    { label: t("inspectorOutput"), value: formatNumber(usage.outputTokens) },
  ];
  return (
    <>
      <Metrics items={metrics} />
      {isUsageEstimated && <p class="muted small">{t("inspectorEstimated")}</p>}
      <ResponseView exchange={exchange} />
      <AsyncContent resource={request}>
        {(data) => data && <RequestView request={data} size={formatBytes(bodyBytes)} />}
      </AsyncContent>
    </>
  );
}

export function ExchangeDetail({ exchange }: { exchange: HttpExchange }) {
  const { status, error } = exchange;
  return (
    <>
      {error && (
        <Banner tone={status === "incomplete" || status === "retried" ? "warning" : "danger"}>
          {translateMessage(error)}
        </Banner>
      )}
      {status !== "unsent" && <AttemptDetails exchange={exchange} />}
    </>
  );
}
