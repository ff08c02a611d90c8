import { ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { joinClasses } from "../classes";
import "./layout.css";

interface CardProps {
  title?: ComponentChildren;
  description?: ComponentChildren;
  actions?: ComponentChildren;
  class?: string;
  children?: ComponentChildren;
}

export function Card({ title, description, actions, class: extraClass, children }: CardProps) {
  return (
    <section class={joinClasses("card stack", extraClass)}>
      {title && (
        <div class="heading">
          <div>
            <h2>{title}</h2>
            {description && <p class="muted">{description}</p>}
          </div>
          {actions && <div class="row">{actions}</div>}
        </div>
      )}
      {children}
    </section>
  );
}

interface DisclosureProps {
  summary: ComponentChildren;
  /** Whether it is initially expanded. */
  open?: boolean;
  children: ComponentChildren;
}

export function Disclosure({ summary, open, children }: DisclosureProps) {
  return (
    <details class="disclosure" open={open}>
      <summary>
        <ChevronRight />
        {summary}
      </summary>
      <div class="stack">{children}</div>
    </details>
  );
}
