import { mountPage } from "../../ui";
import { t } from "./i18n";
import { InstallPage } from "./page";

// This page is web-accessible, since script links redirect to it. It does not render in a frame, to prevent
// clickjacking.
if (window === top) mountPage(<InstallPage sourceRef={location.hash.slice(1)} />, `${t("installTitle")} · Margay`);

addEventListener("hashchange", () => location.reload());
