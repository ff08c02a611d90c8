import { ArrowLeft } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { joinClasses } from "../classes";
import "./layout.css";

interface PageProps {
  width?: "narrow" | "normal" | "wide";
  /** Sets the page height to the viewport height, for a scrollable child with the class `grow`. */
  fill?: boolean;
  children: ComponentChildren;
}

export function Page({ width = "normal", fill, children }: PageProps) {
  return <div class={joinClasses("page", `page-${width}`, fill && "page-fill")}>{children}</div>;
}

interface PageHeaderProps {
  title: ComponentChildren;
  description?: ComponentChildren;
  /** The link to the parent page. */
  back?: { href: string; label: string };
  actions?: ComponentChildren;
}

export function PageHeader({ title, description, back, actions }: PageHeaderProps) {
  return (
    <header class="page-header">
      {back && (
        <a class="page-back" href={back.href}>
          <ArrowLeft />
          {back.label}
        </a>
      )}
      <div class="heading">
        <div>
          <h1>{title}</h1>
          {description && <p class="muted">{description}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
    </header>
  );
}
