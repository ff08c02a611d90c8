// Type-checks the JavaScript and TypeScript samples of the documentation. A diagnostic has the line in the document.
import assert from "node:assert/strict";
import { globSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { marked } from "marked";
import { resolveFromRoot } from "../../extension/build/paths.mjs";
import { checkTypes, createProjectDirectory } from "./support/type-check.mjs";

const FILE_EXTENSIONS = { js: "js", mjs: "js", javascript: "js", ts: "ts", mts: "ts", typescript: "ts" };

function extractSamples(docPath, markdown) {
  const samples = [];
  let offset = 0;
  marked.walkTokens(marked.lexer(markdown), ({ type, lang, text }) => {
    const extension = type === "code" && FILE_EXTENSIONS[lang?.split(" ")[0].toLowerCase()];
    if (!extension) return;
    offset = markdown.indexOf(`\`\`\`${lang}\n`, offset) + 1;
    const fenceLine = markdown.slice(0, offset).split("\n").length;
    // `checkJs` would also check the JavaScript modules that a sample imports.
    const source = `// @ts-check${"\n".repeat(fenceLine)}${text}`;
    samples.push({ path: `${docPath.replaceAll("/", "-")}.${samples.length + 1}.${extension}`, source });
  });
  return samples;
}

function checkSamples(context, samples, compilerOptions) {
  const directory = createProjectDirectory(context);
  mkdirSync(join(directory, "node_modules"));
  symlinkSync(resolveFromRoot("userscripts"), join(directory, "node_modules/margay-types"));
  const sources = Object.fromEntries(samples.map(({ path, source }) => [path, source]));
  return checkTypes(directory, sources, { allowJs: true, types: ["margay-types"], ...compilerOptions });
}

const samples = globSync(["README.md", "docs/**/*.md", "userscripts/*.md"], { cwd: resolveFromRoot() }).flatMap(
  (docPath) => extractSamples(docPath, readFileSync(resolveFromRoot(docPath), "utf8")),
);
const { nodeSamples, scriptSamples } = Object.groupBy(samples, ({ source }) =>
  /^import .* from "(node:.*|vite)";$/m.test(source) ? "nodeSamples" : "scriptSamples",
);

test("every userscript sample passes strict tsc", async (context) => {
  assert.equal(await checkSamples(context, scriptSamples), "");
});

test("every Node.js sample passes strict tsc", async (context) => {
  const options = {
    types: ["margay-types", "node"],
    skipLibCheck: true,
    rootDirs: [".", resolveFromRoot("tests/e2e")],
  };
  assert.equal(await checkSamples(context, nodeSamples, options), "");
});

test("a type error in a sample is reported at its line, also inside a list", async (context) => {
  const markdown =
    "# Title\n\n```js\nCAT.agent.missing;\n```\n\n- Item\n\n  ```ts\n  const count: number = '';\n  ```\n";
  const diagnostics = await checkSamples(context, extractSamples("docs/a.md", markdown));
  assert.deepEqual(diagnostics.match(/^\S+\(\d+/gm), ["docs-a.md.1.js(4", "docs-a.md.2.ts(10"]);
});
