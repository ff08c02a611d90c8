import type { ComponentChildren } from "preact";
import type { ErrorCode } from "../protocol/generated";
import { Banner, LinkButton, translateMessage } from "../ui";
import { t } from "./i18n";

const MODELS_LINK = { section: "models", label: "chatCheckModel" } as const;

/** The section of the management page where the user can fix each error code. */
const SETTINGS_LINKS_BY_ERROR_CODE: Partial<Record<ErrorCode, { section: string; label: Parameters<typeof t>[0] }>> = {
  auth: MODELS_LINK,
  api_error: MODELS_LINK,
  context_too_large: MODELS_LINK,
  budget_exceeded: { section: "usage", label: "chatRaiseBudget" },
};

/** In the side panel, the link opens a new tab. */
export const getManageLinkProps = (path: string) => ({
  href: `/manage.html#/${path}`,
  newTab: location.pathname !== "/manage.html",
});

export function ErrorBanner({ text, code, action }: { text: string; code?: ErrorCode; action?: ComponentChildren }) {
  const settingsLink = code && SETTINGS_LINKS_BY_ERROR_CODE[code];
  const link = settingsLink && (
    <LinkButton small {...getManageLinkProps(settingsLink.section)}>
      {t(settingsLink.label)}
    </LinkButton>
  );
  return (
    <Banner tone="danger" actions={(action || link) && [action, link]}>
      {translateMessage(text)}
    </Banner>
  );
}
