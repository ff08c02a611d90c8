import type { Workspace, WorkspaceRole } from "../../../protocol/generated";
import {
  Card,
  Form,
  getOwnerKey,
  RadioGroup,
  SaveActions,
  showSuccessToast,
  TextInput,
  useEditForm,
} from "../../../ui";
import { buildHref, navigateTo } from "../router";
import { t } from "./i18n";

export interface NamedScript {
  id: string;
  name: string;
}

interface WorkspaceFormProps {
  /** `undefined` for a new workspace. */
  workspace?: Workspace;
  otherWorkspaces: Workspace[];
  scripts: NamedScript[];
}

const EMPTY_WORKSPACE: Workspace = { id: "", name: "", members: {} };

const ROLE_OPTIONS = [
  { value: "", label: t("workspaceNotMember") },
  { value: "viewer", label: t("workspaceViewer") },
  { value: "editor", label: t("workspaceEditor") },
] as const;

export function WorkspaceForm({ workspace, otherWorkspaces, scripts }: WorkspaceFormProps) {
  const form = useEditForm(workspace, (stored) => stored ?? EMPTY_WORKSPACE, getOwnerKey(workspace?.id ?? ""));
  const { members } = form.values;

  function setRole(id: string, role: WorkspaceRole | "") {
    const { [id]: _previousRole, ...rest } = members;
    form.setValues({ members: role ? { ...rest, [id]: role } : rest });
  }

  async function saveWorkspace(values: Workspace) {
    // A draft can reference a script that has since been uninstalled.
    const isInstalled = (id: string) => workspace?.members[id] || scripts.some((script) => script.id === id);
    const installedMembers = Object.entries(values.members).filter(([id]) => isInstalled(id));
    await form.saveEdit("workspaces.save", { ...values, members: Object.fromEntries(installedMembers) });
    showSuccessToast(t("workspaceSaved"));
    navigateTo("workspaces");
  }

  function renderMember({ id, name }: NamedScript) {
    const otherWorkspace = otherWorkspaces.find((other) => other.members[id]);
    return (
      <RadioGroup
        key={id}
        label={name}
        hint={otherWorkspace && t(members[id] ? "workspaceLeaves" : "workspaceElsewhere", otherWorkspace.name)}
        options={ROLE_OPTIONS}
        value={members[id] ?? ""}
        onChange={(role) => setRole(id, role)}
      />
    );
  }

  return (
    <Card>
      <Form
        form={form}
        onSubmit={saveWorkspace}
        actions={<SaveActions form={form} cancelTarget={buildHref("workspaces")} />}
      >
        <TextInput label={t("workspaceName")} {...form.bindField("name")} />
        <div>
          <h2>{t("workspaceMembers")}</h2>
          <p class="muted">{t(scripts.length > 0 ? "workspaceRolesHint" : "workspaceNoScripts")}</p>
        </div>
        {scripts.map(renderMember)}
      </Form>
    </Card>
  );
}
