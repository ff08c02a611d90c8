// Checks a value against a JSON Schema that a script or an MCP server wrote.
import type { SchemaDraft } from "@cfworker/json-schema";

/** Provided by the bundler. Unlike an import, it evaluates the module on first use, not at every worker start. */
declare function require(name: "@cfworker/json-schema"): typeof import("@cfworker/json-schema");

const LEGACY_DRAFTS: [RegExp, SchemaDraft][] = [
  [/draft-04/, "4"],
  [/draft-0[67]/, "7"],
  [/2019-09/, "2019-09"],
];
const EXTRA_EVALUATION_COUNT = 1_000_000;

/** Removes `$schema`, because the library rejects unknown or conflicting values, which generated schemas often have. */
function removeSchemaDeclarations(node: unknown): void {
  if (typeof node !== "object" || node === null) return;
  if ("$schema" in node && typeof node.$schema === "string") delete node.$schema;
  for (const [key, child] of Object.entries(node))
    if (key !== "const" && key !== "enum") removeSchemaDeclarations(child);
}

/** Schemas written for Python or Go often escape characters, as in `[\w\_]`, that the `u` flag forbids escaping. */
function compilePattern(pattern: string): RegExp {
  try {
    return new RegExp(pattern, "u");
  } catch {
    return new RegExp(pattern);
  }
}

export function validateAgainstSchema(schemaText: string, valueText: string): string[] {
  const schema = JSON.parse(schemaText);
  const defaultDraft = LEGACY_DRAFTS.find(([name]) => name.test(schema.$schema))?.[1] ?? "2020-12";
  removeSchemaDeclarations(schema);
  // Allows each rule to be evaluated once for each value. Exponential `$ref` expansion would otherwise hang the worker.
  const maxEvaluations = schemaText.length * valueText.length + EXTRA_EVALUATION_COUNT;
  const patterns = new Map<string, RegExp>();
  const getCompiledPattern = (pattern: string) => {
    if (!patterns.has(pattern)) patterns.set(pattern, compilePattern(pattern));
    return patterns.get(pattern) as RegExp;
  };
  const options = { defaultDraft, maxEvaluations, regExp: getCompiledPattern, shortCircuit: false, maxErrors: 10 };
  const { errors } = require("@cfworker/json-schema").validate(JSON.parse(valueText), schema, options);
  return errors.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
}
