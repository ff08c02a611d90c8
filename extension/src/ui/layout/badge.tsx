import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import "./layout.css";

export type ColorTone = "neutral" | "accent" | "info" | "success" | "warning" | "danger";

interface BadgeProps {
  tone?: ColorTone;
  icon?: LucideIcon;
  children: ComponentChildren;
}

export function Badge({ tone = "neutral", icon: Icon, children }: BadgeProps) {
  return (
    <span class={`badge tone-${tone}`}>
      {Icon && <Icon />}
      <span class="truncate">{children}</span>
    </span>
  );
}
