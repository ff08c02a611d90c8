import { ScrollText } from "lucide-preact";
import { Button, getScriptName, LinkButton, openInstallPage, useCore } from "../ui";
import { getManageLinkProps } from "./error-banner";
import { t } from "./i18n";

/** A closed code fence: its indentation, its marker and its code. */
const CODE_FENCE = /^( *)(`{3,}|~{3,})[^\n`]*\n((?:.*\r?\n)*?) *\2[`~]* *\r?$/gm;
const METADATA_START = /^\s*\/\/\s*==UserScript==/im;

function ScriptInstallCard({ source }: { source: string }) {
  const { metadata, installed } = useCore("scripts.review", { source, id: null }, ["scripts"]).data ?? {};
  const isInstalled = installed?.source.trim() === source.trim();
  const status = isInstalled ? "chatScriptInstalled" : installed ? "chatScriptDiffers" : "chatScriptHint";
  return (
    <div class="chat-offer row">
      <span class="icon-tile">
        <ScrollText />
      </span>
      <div class="grow">
        <strong>{metadata ? getScriptName(metadata) : t("chatScript")}</strong>
        <p class="muted small">{t(status)}</p>
      </div>
      {isInstalled ? (
        <LinkButton small {...getManageLinkProps(`scripts/edit/${installed.base.id}`)}>
          {t("chatOpenScript")}
        </LinkButton>
      ) : (
        <Button variant="primary" small onClick={() => openInstallPage(source)}>
          {t("chatReviewScript")}
        </Button>
      )}
    </div>
  );
}

/** Renders an install card for each userscript in `text`. Installing goes through the usual confirmation page. */
export function ScriptInstallCards({ text }: { text: string }) {
  return [...text.matchAll(CODE_FENCE)]
    .filter(({ 3: code = "" }) => METADATA_START.test(code))
    .map(({ 1: indent, 3: code = "", index }) => (
      <ScriptInstallCard key={index} source={code.replaceAll(`\n${indent}`, "\n").trimStart()} />
    ));
}
