import { Menu, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { IconButton, joinClasses, Logo } from "../../ui";
import { t } from "./i18n";
import { buildHref } from "./router";
import { type Section, sectionGroups, welcomeSection } from "./sections";

/** The navigation: a column on a wide screen, and a collapsible bar on a narrow one. */
export function Sidebar({ activeSection }: { activeSection?: Section }) {
  const [isOpen, setOpen] = useState(false);

  const renderLink = (section: Section) => (
    <li key={section.id}>
      <a
        href={buildHref(section.id)}
        aria-current={section === activeSection ? "page" : undefined}
        onClick={() => setOpen(false)}
      >
        <section.icon />
        {section.title}
      </a>
    </li>
  );

  return (
    <nav
      class={joinClasses("sidebar", isOpen && "sidebar-open")}
      aria-label={t("navLabel")}
      onKeyDown={(event) => event.key === "Escape" && setOpen(false)}
    >
      <div class="sidebar-brand">
        <Logo />
        <span class="grow">Margay</span>
        <IconButton
          icon={isOpen ? X : Menu}
          label={t("navMenu")}
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        />
      </div>
      <div class="sidebar-links">
        {sectionGroups.map(({ title, sections }) => (
          <div key={title}>
            {title && <p class="sidebar-group">{title}</p>}
            <ul aria-label={title}>{sections.map(renderLink)}</ul>
          </div>
        ))}
        <ul class="sidebar-foot">{renderLink(welcomeSection)}</ul>
      </div>
    </nav>
  );
}
