import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import "./layout.css";

interface EmptyStateProps {
  icon: LucideIcon;
  title: string;
  actions?: ComponentChildren;
  /** Describes the missing content and how to add it. */
  children?: ComponentChildren;
}

export function EmptyState({ icon: Icon, title, actions, children }: EmptyStateProps) {
  return (
    <div class="empty-state">
      <span class="icon-tile">
        <Icon />
      </span>
      <h2>{title}</h2>
      {children && <p class="muted">{children}</p>}
      {actions && <div class="row">{actions}</div>}
    </div>
  );
}
