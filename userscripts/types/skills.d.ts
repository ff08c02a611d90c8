declare namespace CAT {
  interface Agent {
    skills: SkillsApi;
  }

  /**
   * `skill` is an id, a slug or a name. An error has a `status`: 400 with the invalid `field`,
   * 402 at the `max_skills` limit, 403 without permission, 404 for an unknown id, 409 for a slug in use.
   */
  interface SkillsApi {
    /** This script's skills, its workspace's and the global ones, disabled ones included. */
    list(): Promise<SkillSummary[]>;
    /** `null` for an unknown slug or name. */
    get(skill: string): Promise<SkillRecord | null>;
    create(draft: SkillDraft): Promise<SkillRecord>;
    /** Changes the given fields. A slug cannot be changed. */
    update(skill: string, changes: Partial<SkillDraft>): Promise<SkillRecord>;
    /** `false` for an unknown slug or name. */
    remove(skill: string): Promise<boolean>;
    /** Fills the template without calling a model or masking. `compiledPrompt` adds the delimiter lines. */
    test(skill: string, params?: Record<string, unknown>): Promise<{ compiled: string; compiledPrompt: string }>;
    /** Adds or replaces a personal skill from a SKILL.md. `notKept` lists scripts and undeclared `{{names}}`. */
    install(
      skillMd: string,
      scripts?: { name: string; code: string }[],
      references?: SkillReference[],
    ): Promise<SkillRecord & { notKept: string[] }>;
    /** Always rejects: a skill is text, and runs no code. */
    call(skill: string, script: string, params?: object): Promise<never>;
  }

  type SkillScope = "personal" | "workspace" | "global";
  type PageVariable = "selection" | "text" | "title" | "url" | "date";

  interface SkillReference {
    name: string;
    content: string;
  }

  interface SkillSchema {
    properties: Record<string, Record<string, unknown>>;
    required?: string[];
  }

  interface SkillDraft {
    /** 1 to 50 of `a-z`, `0-9` and `-`. */
    slug: string;
    /** Text with `{{parameter}}` placeholders. */
    template?: string;
    name?: string;
    description?: string;
    defaultParams?: Record<string, string>;
    /** An alternative way to pass `template` and `defaultParams`. */
    config?: { template?: string; defaultParams?: Record<string, string>; injectAs?: "user" };
    /** For each parameter, the page variables that supply its value, tried in order before its default. */
    pageDefaults?: Record<string, PageVariable | PageVariable[]>;
    /** Without one, each placeholder is a string, required unless it has a default. */
    inputSchema?: SkillSchema | null;
    references?: SkillReference[];
    isEnabled?: boolean;
    /** "personal" by default. "workspace" is for a workspace's editors, and "global" for the user. */
    scope?: SkillScope;
    workspaceId?: string | null;
  }

  interface SkillSummary extends Required<Omit<SkillDraft, "references">> {
    id: string;
    /** A script's id, or `null` if the user created the skill. */
    createdBy: string | null;
    createdAt: number;
    updatedAt: number;
    referenceNames: string[];
    skillMode: "prompt";
    isBuiltIn: false;
    /** ScriptCat's name for `isEnabled`. */
    enabled: boolean;
    toolNames: [];
    hasConfig: false;
    installtime: number;
    updatetime: number;
  }

  interface SkillRecord extends SkillSummary {
    references: SkillReference[];
    /** ScriptCat's name for `template`. */
    prompt: string;
  }
}
