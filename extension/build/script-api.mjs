// Parses the declarations in userscripts/types for the editor's autocompletion. Scopes are detected by indentation.
import { readdirSync, readFileSync } from "node:fs";
import { resolveFromRoot } from "./paths.mjs";

const DECLARATION_PATTERN =
  /^( *)(?:declare |readonly )?(?:(namespace|interface|function|const|let|var) )?(\w+)\??(.*)$/;

/**
 * Returns the members of each namespace and interface by its name, and the globals under "".
 * @returns {typeof SCRIPT_API}
 */
export function parseScriptApi() {
  /** @type {typeof SCRIPT_API} */
  const scopes = {};
  const directory = resolveFromRoot("userscripts");
  for (const file of ["cat.d.ts", ...readdirSync(`${directory}/types`).map((name) => `types/${name}`)]) {
    /** The scope's name at each indentation level, if it has members. @type {(string | undefined)[]} */
    const scopeStack = [""];
    let comment = "";
    for (const line of readFileSync(`${directory}/${file}`, "utf8").split("\n")) {
      if (/^ *\/?\*/.test(line)) {
        comment += line.replace(/^ *\/?\*+\/?|\*\/$/g, "");
        continue;
      }
      const [, indent = "", keyword, name, rest = ""] = DECLARATION_PATTERN.exec(line) ?? [];
      const info = comment.trim();
      comment = "";
      if (!name) continue;
      const depth = indent.length / 2;
      const scope = scopeStack[depth];
      const hasMembers = keyword === "namespace" || keyword === "interface" || rest === ": {";
      scopeStack.splice(depth + 1, scopeStack.length, hasMembers ? name : undefined);
      if (scope === undefined || keyword === "interface" || name === "type") continue;
      const detail = hasMembers ? "" : rest.replace(/;$/, "").replace(/\($/, "(…)");
      scopes[scope] = { [name]: { detail, info }, ...scopes[scope] };
    }
  }
  return scopes;
}
