import { Globe, Lightbulb, ScrollText, SquareSlash } from "lucide-preact";
import type { PagePart } from "../protocol/generated";
import { Button, Logo } from "../ui";
import { isPrivate } from "./conversation-ref";
import { t } from "./i18n";

const STARTER_PROMPTS = [
  { icon: Globe, label: t("chatStartSummary"), text: t("chatStartSummary"), part: "text" },
  { icon: Lightbulb, label: t("chatStartExplain"), text: t("chatStartExplain"), part: "selection" },
  { icon: ScrollText, label: t("chatStartScript"), text: t("chatStartScriptText"), part: "outline" },
  { icon: SquareSlash, label: t("chatStartSkill"), text: "/", part: undefined },
] as const;

/** The empty state of a conversation. A starter prompt fills the input without sending it. */
export function StarterPrompts({ onStart }: { onStart: (text: string, part?: PagePart) => unknown }) {
  return (
    <div class="chat-starters">
      <Logo size={52} />
      <h2>{t("chatHello")}</h2>
      <p class="muted">{t(isPrivate ? "chatHelloPrivate" : "chatHelloHint")}</p>
      <div class="columns">
        {STARTER_PROMPTS.map(({ icon, label, text, part }) => (
          <Button key={label} icon={icon} onClick={() => onStart(text, part)}>
            {label}
          </Button>
        ))}
      </div>
    </div>
  );
}
