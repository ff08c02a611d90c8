import { CircleCheck } from "lucide-preact";
import type { ScriptErrorView } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  AsyncContent,
  type AsyncResource,
  Badge,
  Button,
  Card,
  EmptyState,
  formatRelative,
  LinkButton,
  List,
  translateMessage,
} from "../../../ui";
import { buildHref } from "../router";
import { t } from "./i18n";

/**
 * Errors thrown by a script are not translated. The core generates only its own reports and the unclosed bracket error.
 */
const isThrownByScript = ({ updatetime, message }: ScriptErrorView) =>
  updatetime !== null && !message.startsWith("SyntaxError: Unexpected end of script");

/** A line that the core appends to a script's error, which names a missing grant. */
const GRANT_HINT_PATTERN = /^(?:Add|Replace) "\/\/ @grant .*/gm;

export const getErrorText = (error: ScriptErrorView): string =>
  isThrownByScript(error)
    ? error.message.replace(GRANT_HINT_PATTERN, (hint) => translateMessage(hint))
    : translateMessage(error.message);

function ErrorRow({ id, error }: { id: string; error: ScriptErrorView }) {
  const { line, library: dependencyUrl, url, at: timestamp, count, isOutdated } = error;
  // An outdated line number may point at other code, so it is not a link.
  const location = dependencyUrl ? `${dependencyUrl}:${line}` : isOutdated && line !== null && t("scriptLine", line);
  const details = [location, url, formatRelative(timestamp), count > 1 && t("scriptErrorCount", count)];
  return (
    <li class="list-row">
      <div class="grow pre-wrap">
        <div class={isOutdated ? "mono muted" : "mono"}>{getErrorText(error)}</div>
        <div class="muted small">{details.filter(Boolean).join(" · ")}</div>
      </div>
      {isOutdated && <Badge>{t("scriptErrorOutdated")}</Badge>}
      {line !== null && !dependencyUrl && !isOutdated && (
        <LinkButton small href={buildHref("scripts", "edit", id, "code", String(line))}>
          {t("scriptLine", line)}
        </LinkButton>
      )}
    </li>
  );
}

export function ErrorsTab({ id, errors }: { id: string; errors: AsyncResource<ScriptErrorView[]> }) {
  return (
    <AsyncContent resource={errors}>
      {(scriptErrors) =>
        scriptErrors.length === 0 ? (
          <Card>
            <EmptyState icon={CircleCheck} title={t("scriptErrorsEmpty")}>
              {t("scriptErrorsEmptyHint")}
            </EmptyState>
          </Card>
        ) : (
          <>
            <List label={t("scriptErrors")}>
              {scriptErrors.map((error) => (
                <ErrorRow key={`${error.library}:${error.line}:${error.message}`} id={id} error={error} />
              ))}
            </List>
            <div>
              <Button onClick={() => core.call("scripts.clearErrors", { id })}>{t("scriptErrorsClear")}</Button>
            </div>
          </>
        )
      }
    </AsyncContent>
  );
}
