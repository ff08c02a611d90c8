import { ScrollText } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ScriptDetail, ScriptErrorView, ScriptLogLevel } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  Badge,
  Banner,
  Button,
  Card,
  type ColorTone,
  EmptyState,
  formatDateTime,
  getErrorMessage,
  locale,
  SearchBox,
  Select,
  Switch,
  showErrorToast,
  tCommon,
} from "../../../ui";
import { getErrorText } from "./errors-tab";
import { t } from "./i18n";
import { type LogLine, useLogLines } from "./use-log-lines";

/** In ascending order of severity. */
const LEVELS = [
  { value: "debug", tone: "neutral", label: t("scriptLogDebug"), filterLabel: t("scriptLogAllLevels") },
  { value: "info", tone: "info", label: t("scriptLogInfo"), filterLabel: t("scriptLogFromInfo") },
  { value: "warn", tone: "warning", label: t("scriptLogWarn"), filterLabel: t("scriptLogFromWarn") },
  { value: "error", tone: "danger", label: t("scriptLogError"), filterLabel: t("scriptLogFromError") },
] satisfies { value: ScriptLogLevel; tone: ColorTone; label: string; filterLabel: string }[];
const getSeverity = (level: ScriptLogLevel) => LEVELS.findIndex(({ value }) => value === level);

const TIME_FORMAT = new Intl.DateTimeFormat(locale, {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
  hourCycle: "h23",
});
/** The list follows new lines while it is scrolled to within this distance of its end. */
const SCROLL_TOLERANCE_PX = 8;

type LogEntry = Pick<LogLine, "key" | "timestamp" | "level" | "text" | "url">;

const convertLine = (line: LogLine): LogEntry =>
  line.droppedCount ? { ...line, text: t("scriptLogDropped", line.droppedCount) } : line;

function convertError(error: ScriptErrorView): LogEntry {
  const { message, line, library: dependencyUrl, url, at: timestamp, count, isOutdated } = error;
  const location = line !== null && (dependencyUrl ? `${dependencyUrl}:${line}` : t("scriptLine", line));
  const details = [location, count > 1 && t("scriptErrorCount", count), isOutdated && t("scriptErrorOutdated")];
  const text = [getErrorText(error), ...details].filter(Boolean).join(" · ");
  return { key: `${dependencyUrl}:${line}:${message}`, timestamp, level: "error", text, url };
}

function LogRow({ entry: { timestamp, level, text, url } }: { entry: LogEntry }) {
  const levelStyle = LEVELS[getSeverity(level)];
  const isToday = new Date(timestamp).toDateString() === new Date().toDateString();
  return (
    <li class="script-log-row">
      <span class="mono muted">{isToday ? TIME_FORMAT.format(timestamp) : formatDateTime(timestamp)}</span>
      <span>
        <Badge tone={levelStyle?.tone}>{levelStyle?.label}</Badge>
      </span>
      <span class="mono pre-wrap script-log-text">{text}</span>
      <span class="muted small truncate script-log-page" title={url}>
        {url.replace(/^https?:\/\//, "")}
      </span>
    </li>
  );
}

function LogList({ entries }: { entries: LogEntry[] }) {
  const container = useRef<HTMLElement>(null);
  const isAtEnd = useRef(true);

  useLayoutEffect(() => {
    if (isAtEnd.current) container.current?.scrollTo(0, container.current.scrollHeight);
  });

  return (
    <section
      ref={container}
      class="list script-log"
      aria-label={t("scriptLog")}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: a scrollable region must be focusable
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isAtEnd.current = scrollHeight - scrollTop - clientHeight < SCROLL_TOLERANCE_PX;
      }}
    >
      <ul>
        {entries.map((entry) => (
          <LogRow key={entry.key} entry={entry} />
        ))}
      </ul>
    </section>
  );
}

export function LogTab({ detail, errors }: { detail: ScriptDetail; errors: ScriptErrorView[] }) {
  const { id } = detail.script;
  const { lines, error, clearLog, retryWatch } = useLogLines(id);
  const [query, setQuery] = useState("");
  const [minimumLevel, setMinimumLevel] = useState<ScriptLogLevel>("debug");

  const entries = [...lines.map(convertLine), ...errors.map(convertError)].sort((a, b) => a.timestamp - b.timestamp);
  const visibleEntries = entries.filter(
    ({ level, text, url }) =>
      getSeverity(level) >= getSeverity(minimumLevel) &&
      `${text}\n${url}`.toLowerCase().includes(query.trim().toLowerCase()),
  );
  const levelOptions = LEVELS.map(({ value, filterLabel }) => ({ value, label: filterLabel }));
  const retryButton = (
    <Button small onClick={retryWatch}>
      {tCommon("uiRetry")}
    </Button>
  );
  return (
    <>
      <div class="row script-toolbar">
        <SearchBox label={t("scriptLogFilter")} value={query} onChange={setQuery} />
        <Select
          hideLabel
          label={t("scriptLogLevel")}
          options={levelOptions}
          value={minimumLevel}
          onChange={setMinimumLevel}
        />
        <Button disabled={entries.length === 0} onClick={clearLog}>
          {t("scriptErrorsClear")}
        </Button>
      </div>
      {error !== undefined && (
        <Banner tone="danger" actions={retryButton}>
          {getErrorMessage(error)}
        </Banner>
      )}
      {visibleEntries.length > 0 ? (
        <LogList entries={visibleEntries} />
      ) : (
        <Card>
          <EmptyState icon={ScrollText} title={t(entries.length ? "scriptNoMatch" : "scriptLogEmpty")}>
            {entries.length === 0 && t("scriptLogEmptyHint")}
          </EmptyState>
        </Card>
      )}
      <Switch
        label={t("scriptLogConsole")}
        hint={t("scriptLogConsoleHint")}
        value={detail.settings.capturesConsole ?? false}
        onChange={(enabled) => core.call("scripts.setCapturesConsole", { id, enabled }).catch(showErrorToast)}
      />
    </>
  );
}
