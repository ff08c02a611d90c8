import type { SiteExclusion, SiteStatus } from "../../protocol/generated";
import { Button } from "../../ui";
import { t } from "./i18n";

interface SiteControlProps {
  scriptName: string;
  site: SiteStatus;
  onExclude(excluded: boolean): Promise<unknown>;
  onEditRules(): Promise<unknown>;
}

function ExclusionText({ exclusion: { rule, isOverride }, host }: { exclusion: SiteExclusion; host: string | null }) {
  if (isOverride && rule === `*://${host}/*`) return <p>{t("popupOffOnSite", host ?? "")}</p>;
  return (
    <p>
      {t(isOverride ? "popupExcludedByUser" : "popupExcludedByScript")} <span class="mono">{rule}</span>
    </p>
  );
}

/** Disables a script on the tab's site only, or lists the exclusion rules that match the page. */
export function SiteControl({ scriptName, site: { host, exclusions }, onExclude, onEditRules }: SiteControlProps) {
  if (exclusions.length === 0 && host === null) return null;
  // All states share one button element, so that keyboard focus is preserved.
  const [name, label, onClick] =
    exclusions.length === 0
      ? ["exclude", t("popupExclude"), () => onExclude(true)]
      : exclusions.every(({ isRemovable }) => isRemovable)
        ? ["include", t("popupInclude"), () => onExclude(false)]
        : ["edit-rules", t("popupEditRules"), onEditRules];
  return (
    <fieldset class="popup-site small" aria-label={scriptName}>
      <div class="grow muted">
        {exclusions.map((exclusion) => (
          <ExclusionText key={exclusion.rule} exclusion={exclusion} host={host} />
        ))}
        {exclusions.length === 0 && <p class="truncate">{host}</p>}
      </div>
      <Button small name={name} onClick={onClick}>
        {label}
      </Button>
    </fieldset>
  );
}
