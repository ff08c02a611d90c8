import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import "./data.css";

export function List({ label, children }: { label?: string; children: ComponentChildren }) {
  return (
    <ul class="list" aria-label={label}>
      {children}
    </ul>
  );
}

interface ListRowProps {
  title: ComponentChildren;
  /** Makes the whole row a link. */
  href?: string;
  icon?: LucideIcon;
  /** A control before the title, such as a switch. */
  leading?: ComponentChildren;
  badges?: ComponentChildren;
  description?: ComponentChildren;
  actions?: ComponentChildren;
}

/** A row of a `List` or a `VirtualList`. */
export function ListRow({ title, href, icon: Icon, leading, badges, description, actions }: ListRowProps) {
  return (
    <li class="list-row">
      {leading && <div class="list-row-controls">{leading}</div>}
      {Icon && (
        <span class="icon-tile">
          <Icon />
        </span>
      )}
      <div class="grow">
        <div class="list-row-head">
          {href ? (
            <a class="list-row-title truncate" href={href}>
              {title}
            </a>
          ) : (
            <span class="list-row-title truncate">{title}</span>
          )}
          {badges}
        </div>
        {description && <div class="list-row-description muted small">{description}</div>}
      </div>
      {actions && <div class="list-row-controls">{actions}</div>}
    </li>
  );
}
