import { type LucideIcon, Plus } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { LinkButton } from "../controls/button";
import { List } from "../data/list";
import { Card } from "./card";
import { EmptyState } from "./empty-state";
import { Page, PageHeader } from "./page";

interface ListPageProps {
  title: string;
  description: string;
  /** The link to the page that creates an item. */
  addLink: { href: string; label: string };
  emptyState: { icon: LucideIcon; title: string; hint: string };
  rows: ComponentChildren[];
  /** Rendered below the list. */
  children?: ComponentChildren;
}

/** A page that lists `rows`, or renders an empty state if there are none. */
export function ListPage({ title, description, addLink, emptyState, rows, children }: ListPageProps) {
  const addButton = (
    <LinkButton variant="primary" icon={Plus} href={addLink.href}>
      {addLink.label}
    </LinkButton>
  );
  return (
    <Page>
      <PageHeader title={title} description={description} actions={rows.length > 0 && addButton} />
      {rows.length > 0 ? (
        <List label={title}>{rows}</List>
      ) : (
        <Card>
          <EmptyState icon={emptyState.icon} title={emptyState.title} actions={addButton}>
            {emptyState.hint}
          </EmptyState>
        </Card>
      )}
      {children}
    </Page>
  );
}
