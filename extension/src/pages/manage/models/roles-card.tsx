import type { RoleStatus, SavedModel } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import { Card, Select, showErrorToast, useCore } from "../../../ui";
import { t } from "./i18n";

const ROLE_TEXTS = {
  fast: { label: t("modelRoleFast"), hint: t("modelRoleFastHint") },
  smart: { label: t("modelRoleSmart"), hint: t("modelRoleSmartHint") },
  vision: { label: t("modelRoleVision"), hint: t("modelRoleVisionHint") },
};

function RoleSelect({ role, assignedId, automaticId, models }: RoleStatus & { models: SavedModel[] }) {
  const automaticName = models.find(({ id }) => id === automaticId)?.name ?? t("modelRoleNone");
  const options = [
    { value: "", label: t("modelRoleAutomatic", automaticName) },
    ...models.map(({ id, name }) => ({ value: id, label: name })),
  ];
  const isRemoved = assignedId !== null && !models.some(({ id }) => id === assignedId);
  return (
    <Select
      {...ROLE_TEXTS[role]}
      error={isRemoved ? t("modelRoleRemoved") : undefined}
      value={assignedId ?? ""}
      options={isRemoved ? [...options, { value: assignedId, label: assignedId, disabled: true }] : options}
      onChange={(id) => core.call("models.assignRole", { role, modelId: id || undefined }).catch(showErrorToast)}
    />
  );
}

export function RolesCard({ models }: { models: SavedModel[] }) {
  const roles = useCore("models.roles", {}, ["models"]).data;
  return (
    <Card title={t("modelRoles")} description={t("modelRolesHint")}>
      <div class="columns">
        {roles?.map((status) => (
          <RoleSelect key={status.role} {...status} models={models} />
        ))}
      </div>
    </Card>
  );
}
