// Tests a model's connection with a real request, and displays the result.

import { useEffect, useState } from "preact/hooks";
import { MargayError } from "../../../protocol/errors";
import type { ModelDraft, ModelTestResult } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import { Banner, formatDuration, translateMessage } from "../../../ui";
import { t } from "./i18n";

export type ConnectionTestResult = { passed: ModelTestResult } | { failed: MargayError };

/** Runs one test at a time. A test is stopped when its component unmounts. */
export function useModelTest() {
  const [controller, setController] = useState<AbortController>();
  useEffect(() => () => controller?.abort(), [controller]);

  /** Returns `undefined` if the test is aborted. A field validation error is rethrown for the form to display. */
  async function startTest(draft: ModelDraft): Promise<ConnectionTestResult | undefined> {
    const testController = new AbortController();
    setController(testController);
    try {
      return { passed: await core.call("models.test", draft, { signal: testController.signal }) };
    } catch (error) {
      if (testController.signal.aborted) return undefined;
      if (error instanceof MargayError && !error.field) return { failed: error };
      throw error;
    } finally {
      setController((latestController) => (latestController === testController ? undefined : latestController));
    }
  }

  return { isTesting: controller !== undefined, startTest, stopTest: () => controller?.abort() };
}

/** Describes only what the status code establishes. For example, a 401 does not always mean an invalid API key. */
function getErrorTitle({ errorCode, status = 0 }: MargayError): string {
  if (errorCode === "auth") return t("modelFailedAuth");
  if (errorCode === "rate_limit" || status === 402) return t("modelFailedLimit");
  if (status === 404) return t("modelFailedNotFound");
  if (status >= 500) return t("modelFailedServer");
  return status ? t("modelFailedRequest") : t("modelFailedNoAnswer");
}

export function ConnectionTestBanner({ result }: { result: ConnectionTestResult }) {
  if ("failed" in result) {
    return (
      <Banner tone="danger" title={getErrorTitle(result.failed)}>
        {translateMessage(result.failed.message)}
      </Banner>
    );
  }
  const { reply, durationMs } = result.passed;
  return (
    <Banner tone="success" title={t("modelWorks", formatDuration(durationMs))}>
      {reply && <p class="truncate">{t("modelReplied", reply)}</p>}
    </Banner>
  );
}
