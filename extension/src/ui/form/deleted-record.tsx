import { Banner } from "../layout/banner";
import { Page, PageHeader } from "../layout/page";
import { t } from "./i18n";

export const DeletedBanner = () => <Banner tone="warning">{t("uiDeleted")}</Banner>;

/** The page for a deleted record, which is reachable through the Back button or a bookmark. */
export function DeletedPage({ backLink }: { backLink: { href: string; label: string } }) {
  return (
    <Page width="narrow">
      <PageHeader title={backLink.label} back={backLink} />
      <DeletedBanner />
    </Page>
  );
}
