import { ShieldCheck, Trash2 } from "lucide-preact";
import type { Permission } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import {
  AsyncContent,
  Badge,
  Card,
  callWithUndo,
  EmptyState,
  formatDateTime,
  getScopeName,
  IconButton,
  List,
  ListRow,
  Page,
  PageHeader,
  showErrorToast,
  showSuccessToast,
  useCore,
  useOwners,
} from "../../../ui";
import { t } from "./i18n";

const getPermissionKey = ({ owner, tool, site, resource, isPrivate }: Permission) =>
  JSON.stringify([owner, tool, site, resource?.id, isPrivate]);

function PermissionRow({ permission }: { permission: Permission }) {
  const { tool, site, resource, allowed, decidedAt, isPrivate } = permission;
  const siteLabel = site === "*" ? t("permissionsAnywhere") : (getScopeName(tool, site) ?? site);
  const scopeLabel = resource ? `${resource.name} (${site})` : siteLabel;
  const message = t("permissionsRevoked");
  // An undoable action stores its parameters on disk, which would reveal the site of a private decision.
  const revokePermission = () =>
    isPrivate
      ? core.call("permissions.revoke", permission).then(() => showSuccessToast(message), showErrorToast)
      : callWithUndo("permissions.revoke", permission, { message });
  return (
    <ListRow
      title={scopeLabel}
      badges={
        <>
          <Badge tone={allowed ? "success" : "danger"}>
            {t(allowed ? "permissionsAllowed" : "permissionsRefused")}
          </Badge>
          {isPrivate && <Badge>{t("permissionsPrivate")}</Badge>}
        </>
      }
      description={`${tool} · ${formatDateTime(decidedAt)}`}
      actions={<IconButton icon={Trash2} label={t("permissionsRevoke", tool, scopeLabel)} onClick={revokePermission} />}
    />
  );
}

export default function PermissionsSection() {
  const permissions = useCore("permissions.list", {}, ["permissions", "scripts"]);
  const { getOwnerName } = useOwners();

  function renderPermissions(allPermissions: Permission[]) {
    const permissionsByOwner = Map.groupBy(allPermissions, ({ owner }) => owner);
    if (permissionsByOwner.size === 0) {
      return (
        <Card>
          <EmptyState icon={ShieldCheck} title={t("permissionsEmpty")}>
            {t("permissionsEmptyHint")}
          </EmptyState>
        </Card>
      );
    }
    return [...permissionsByOwner].map(([owner, ownerPermissions]) => (
      <Card key={owner} title={getOwnerName(owner)}>
        <List>
          {ownerPermissions.map((permission) => (
            <PermissionRow key={getPermissionKey(permission)} permission={permission} />
          ))}
        </List>
      </Card>
    ));
  }

  return (
    <Page>
      <PageHeader title={t("permissionsTitle")} description={t("permissionsIntro")} />
      <AsyncContent resource={permissions}>{renderPermissions}</AsyncContent>
    </Page>
  );
}
