import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import "./layout.css";

const TONE_ICONS = { info: Info, success: CircleCheck, warning: TriangleAlert, danger: CircleAlert };

interface BannerProps {
  tone?: keyof typeof TONE_ICONS;
  title?: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Banner({ tone = "info", title, actions, children }: BannerProps) {
  const Icon = TONE_ICONS[tone];
  return (
    <div class={`banner tone-${tone}`} role={tone === "danger" ? "alert" : "status"}>
      <Icon />
      <div class="banner-body">
        <div class="banner-text">
          {title && <strong>{title}</strong>}
          {children && <div>{children}</div>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
    </div>
  );
}
