import { Pencil, Trash, Users } from "lucide-preact";
import type { Workspace } from "../../../protocol/generated";
import {
  AsyncContent,
  Banner,
  callWithUndo,
  getOwnerKey,
  ListPage,
  ListRow,
  Menu,
  Page,
  PageHeader,
  tCommon,
  useCore,
  useOwners,
} from "../../../ui";
import { buildHref, navigateTo, type SectionProps } from "../router";
import { t } from "./i18n";
import { type NamedScript, WorkspaceForm } from "./workspace-form";

interface WorkspaceListProps {
  workspaces: Workspace[];
  scripts: NamedScript[];
}

function WorkspaceList({ workspaces, scripts }: WorkspaceListProps) {
  function renderRow({ id, name, members }: Workspace) {
    const deleteWorkspace = () =>
      callWithUndo("workspaces.remove", { id }, { message: t("workspaceDeleted", name), draftKey: getOwnerKey(id) });
    const memberLabels = scripts
      .filter((script) => members[script.id])
      .map(({ id, name }) => t(members[id] === "editor" ? "workspaceEditorNamed" : "workspaceViewerNamed", name));
    const items = [
      { label: tCommon("uiEdit"), icon: Pencil, onSelect: () => navigateTo("workspaces", "edit", id) },
      { label: t("workspaceDelete"), icon: Trash, danger: true, onSelect: deleteWorkspace },
    ];
    return (
      <ListRow
        key={id}
        icon={Users}
        title={name}
        href={buildHref("workspaces", "edit", id)}
        description={memberLabels.join(" · ") || t("workspaceNoMembers")}
        actions={<Menu label={t("workspaceActions", name)} items={items} />}
      />
    );
  }

  return (
    <ListPage
      title={t("workspacesTitle")}
      description={t("workspacesIntro")}
      addLink={{ href: buildHref("workspaces", "new"), label: t("workspaceNew") }}
      emptyState={{ icon: Users, title: t("workspacesEmpty"), hint: t("workspacesEmptyHint") }}
      rows={workspaces.map(renderRow)}
    />
  );
}

function WorkspaceEditor({ id, workspaces, scripts }: WorkspaceListProps & { id?: string }) {
  const workspace = id ? workspaces.find((candidate) => candidate.id === id) : undefined;
  const backLink = { href: buildHref("workspaces"), label: t("workspacesTitle") };
  return (
    <Page width="narrow">
      <PageHeader title={id ? (workspace?.name ?? id) : t("workspaceNew")} back={backLink} />
      {workspace || !id ? (
        <WorkspaceForm
          workspace={workspace}
          otherWorkspaces={workspaces.filter((other) => other !== workspace)}
          scripts={scripts}
        />
      ) : (
        <Banner tone="warning">{t("workspaceMissing")}</Banner>
      )}
    </Page>
  );
}

/** Routes: `#/workspaces`, `#/workspaces/new` and `#/workspaces/edit/ID`. */
export default function WorkspacesSection({ path: [view, id] }: SectionProps) {
  const workspacesResource = useCore("workspaces.list", {}, ["workspaces"]);
  const { scripts, scriptsResource } = useOwners();
  return (
    <AsyncContent resource={scriptsResource}>
      {() => (
        <AsyncContent resource={workspacesResource}>
          {(workspaces) => {
            const props = { workspaces, scripts };
            return view ? <WorkspaceEditor key={id} id={id} {...props} /> : <WorkspaceList {...props} />;
          }}
        </AsyncContent>
      )}
    </AsyncContent>
  );
}
