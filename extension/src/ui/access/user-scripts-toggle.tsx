import { Button, type ButtonProps } from "../controls/button";
import { t } from "../i18n";
import { Banner } from "../layout/banner";
import { useScriptAccess } from "./use-script-access";

function getBrowserToggle() {
  if (location.protocol === "moz-extension:") {
    const requestAccess = () => chrome.permissions.request({ permissions: ["userScripts"] });
    return { instructions: t("uiAccessPermission"), action: t("uiAccessAllow"), requestAccess };
  }
  const requestAccess = () => chrome.tabs.create({ url: `chrome://extensions/?id=${chrome.runtime.id}` });
  return { instructions: t("uiAccessToggle"), action: t("uiAccessOpenDetails"), requestAccess };
}

/** Returns instructions for allowing user scripts in this browser. */
export const getUserScriptsInstructions = (): string => getBrowserToggle().instructions;

/** Requests the `userScripts` permission in Firefox, or opens the page with the toggle in Chromium. */
export function AllowUserScriptsButton(appearance: Pick<ButtonProps, "variant" | "small">) {
  const { action: actionLabel, requestAccess } = getBrowserToggle();
  return (
    <Button {...appearance} name="allow-user-scripts" onClick={requestAccess}>
      {actionLabel}
    </Button>
  );
}

/** A warning banner that is rendered only while user scripts are not allowed. */
export function ScriptAccessBanner() {
  if (useScriptAccess() !== false) return null;
  return (
    <Banner tone="warning" title={t("uiAccessOff")} actions={<AllowUserScriptsButton small />}>
      {getUserScriptsInstructions()}
    </Banner>
  );
}
