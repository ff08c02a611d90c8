import { LoaderCircle } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { MargayError } from "../../protocol/errors";
import { Button } from "../controls/button";
import { getErrorMessage } from "../errors";
import { DeletedBanner } from "../form/deleted-record";
import { t } from "../i18n";
import { Banner } from "../layout/banner";
import type { AsyncResource } from "./use-async";
import "./data.css";

/** A loading indicator that appears after a CSS delay, so that fast loads do not flicker. */
export function Spinner() {
  return (
    <div class="spinner" role="progressbar" aria-label={t("uiLoading")}>
      <LoaderCircle class="spin" />
    </div>
  );
}

export function LoadError({ error, onRetry }: { error: unknown; onRetry: () => unknown }) {
  const retryButton = (
    <Button small onClick={onRetry}>
      {t("uiRetry")}
    </Button>
  );
  return (
    <Banner tone="danger" title={t("uiLoadFailed")} actions={retryButton}>
      {getErrorMessage(error)}
    </Banner>
  );
}

const isNotFound = (error: unknown) => error instanceof MargayError && error.status === 404;

interface AsyncContentProps<Data> {
  resource: AsyncResource<Data>;
  children: (data: Data) => ComponentChildren;
}

/** Renders a spinner, an error with a Retry button, or `children(data)`, depending on the state of `resource`. */
export function AsyncContent<Data>({ resource, children }: AsyncContentProps<Data>) {
  if (isNotFound(resource.error)) return <DeletedBanner />;
  if (resource.error) return <LoadError error={resource.error} onRetry={resource.refresh} />;
  return resource.data === undefined ? <Spinner /> : children(resource.data);
}
