import { Check } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { joinClasses } from "../../../ui";
import { t } from "./i18n";

interface SetupStepProps {
  stepNumber: number;
  title: string;
  description: ComponentChildren;
  isComplete?: boolean;
  children?: ComponentChildren;
}

export function SetupStep({ stepNumber, title, description, isComplete, children }: SetupStepProps) {
  return (
    <section class="card step" aria-label={title}>
      <span class={joinClasses("step-mark", isComplete ? "tone-success" : "tone-accent")}>
        {isComplete ? <Check role="img" aria-label={t("welcomeDone")} /> : stepNumber}
      </span>
      <div>
        <h2>{title}</h2>
        <p class="muted" aria-live="polite">
          {description}
        </p>
      </div>
      {children && <div class="step-body stack">{children}</div>}
    </section>
  );
}
