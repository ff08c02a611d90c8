// Packs userscripts/, and compiles projects that have the tarball's contents installed.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { globSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { resolveFromRoot } from "../../extension/build/paths.mjs";
import { checkTypes, createProjectDirectory } from "./support/type-check.mjs";

const SOURCE_DIRECTORY = resolveFromRoot("userscripts");
const CAT_USAGE = `
const reply: CAT.ChatReply = await (await CAT.agent.conversation.create()).chat("Hi");
// @ts-expect-error
CAT.agent.missing;`;
const HEADER = "// ==UserScript==\n// @grant GM_log\n// ==/UserScript==";

const readVersion = (path) => JSON.parse(readFileSync(path, "utf8")).version;

test("the packed types package", async (context) => {
  const directory = createProjectDirectory(context);
  const packageDirectory = join(directory, "node_modules/margay-types");
  mkdirSync(packageDirectory, { recursive: true });
  execFileSync("npm", ["pack", "--silent", "--pack-destination", directory], { cwd: SOURCE_DIRECTORY });
  const [tarballName] = globSync("*.tgz", { cwd: directory });
  execFileSync("tar", ["-xzf", tarballName, "-C", packageDirectory, "--strip-components=1"], { cwd: directory });
  const assertCompiles = async (types, source) =>
    assert.equal(await checkTypes(directory, { "main.ts": source + CAT_USAGE }, { types }), "");

  await context.test("has every declaration, no example script, and the extension's version", () => {
    const declarationPaths = globSync("**/*.d.ts", { cwd: SOURCE_DIRECTORY });
    assert.deepEqual(
      globSync("**/*.*", { cwd: packageDirectory }).sort(),
      [...declarationPaths, "README.md", "package.json", "vite.js"].sort(),
    );
    assert.equal(
      readVersion(join(packageDirectory, "package.json")),
      readVersion(resolveFromRoot("extension/manifest.json")),
    );
  });

  await context.test("references every CAT declaration from the CAT entry", () => {
    assert.deepEqual(
      readFileSync(join(packageDirectory, "cat.d.ts"), "utf8")
        .match(/types\/[\w-]+\.d\.ts/g)
        .sort(),
      globSync("types/*", { cwd: packageDirectory, exclude: ["types/gm.d.ts"] }).sort(),
    );
  });

  await context.test("declares CAT and GM in the full entry", () =>
    assertCompiles(["margay-types"], 'const handler: "Margay" = GM_info.scriptHandler;'),
  );

  await context.test("compiles the CAT entry beside @types/tampermonkey", () =>
    assertCompiles(["margay-types/cat", "tampermonkey"], "const info: Tampermonkey.ScriptInfo = GM_info;"),
  );

  await context.test("compiles the CAT entry beside vite-plugin-monkey's types", () =>
    assertCompiles(
      ["margay-types/cat", "vite-plugin-monkey/client", "vite-plugin-monkey/global"],
      'import { GM_getValue } from "$";\nGM_setValue("count", GM_getValue("count", 0) + 1);',
    ),
  );

  await context.test("has a Vite loader that changes only the development script, and only for loopback", async () => {
    const { createDevLoader } = await import(pathToFileURL(join(packageDirectory, "vite.js")));
    const generate = createDevLoader("http://localhost:5173");
    for (const mode of ["build", "meta"]) assert.equal(generate({ userscript: HEADER, mode }), HEADER);
    const runLoader = new Function("GM_info", "CAT", generate({ userscript: HEADER, mode: "serve" }));
    assert.throws(() => runLoader({ injectInto: "page" }, {}), /needs an isolated world/);
    assert.equal(globalThis.CAT, undefined);
    for (const origin of ["http://remote.test:5173", "localhost:5173", undefined]) {
      assert.throws(() => createDevLoader(origin), /origin must be a loopback URL/);
    }
  });
});
