import type { Client } from "../../protocol/client";
import { assertArgument, createError } from "../../protocol/errors";
import type { Skill } from "../../protocol/generated";

export function createSkillsApi(client: Client): CAT.SkillsApi {
  return {
    list: async () => (await client.call("skills.list", {}, { repeat: true })).map(toSkillSummary),
    async get(id) {
      const skill = await client.call("skills.get", { id }, { repeat: true });
      return skill && toSkillRecord(skill);
    },
    create: async (draft) => toSkillRecord(await client.call("skills.create", draft)),
    update: async (id, changes) => toSkillRecord(await client.call("skills.update", { id, changes }, { repeat: true })),
    remove: (id) => client.call("skills.remove", { id }),
    test: (id, params) => client.call("skills.test", { id, params: params ?? {} }, { repeat: true }),
    async install(skillMd, scripts, references) {
      assertArgument(Array.isArray(scripts ?? []), '"scripts" must be an array of { name, code }.');
      const request = { skillMd, scriptNames: (scripts ?? []).map(({ name }) => name), references: references ?? [] };
      const { skill, notKept } = await client.call("skills.install", request, { repeat: true });
      return { ...toSkillRecord(skill), notKept };
    },
    call: () =>
      Promise.reject(
        createError(
          "invalid_argument",
          "skills.call() is unsupported: a skill runs no code. Pass a tool in the conversation's tools option.",
        ),
      ),
  };
}

/** Flattens a skill into one object with the fields of both Margay's skills API and ScriptCat's. */
function toSkillSummary({ draft, id, createdBy, createdAt, updatedAt, referenceNames }: Skill): CAT.SkillSummary {
  const { references: _references, isPackageBody: _isPackageBody, ...fields } = draft;
  return {
    ...fields,
    id,
    createdBy,
    createdAt,
    updatedAt,
    referenceNames,
    skillMode: "prompt",
    isBuiltIn: false,
    config: { template: draft.template, defaultParams: { ...draft.defaultParams }, injectAs: "user" },
    enabled: draft.isEnabled,
    toolNames: [],
    hasConfig: false,
    installtime: createdAt,
    updatetime: updatedAt,
  };
}

function toSkillRecord(skill: Skill): CAT.SkillRecord {
  return { ...toSkillSummary(skill), references: skill.draft.references, prompt: skill.draft.template };
}
