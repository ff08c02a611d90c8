import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { resolveFromRoot } from "../../../extension/build/paths.mjs";

const COMPILER_OPTIONS = {
  strict: true,
  noEmit: true,
  target: "esnext",
  module: "preserve",
  moduleDetection: "force",
  lib: ["esnext", "dom"],
  skipDefaultLibCheck: true,
  types: [],
};

/** Creates a directory that is deleted after the test. It is in the checkout, so the installed packages resolve. */
export function createProjectDirectory(context) {
  mkdirSync(resolveFromRoot("target"), { recursive: true });
  const directory = mkdtempSync(resolveFromRoot("target", "project-"));
  context.after(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Writes `sources`, which maps relative paths to their text, into `directory`. */
export function writeSources(directory, sources) {
  for (const [path, text] of Object.entries(sources)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), text);
  }
}

/** Runs strict `tsc` on `sources` in `directory`. Resolves to its diagnostics, or to "" if there are none. */
export async function checkTypes(directory, sources, compilerOptions = {}) {
  const config = { compilerOptions: { ...COMPILER_OPTIONS, ...compilerOptions }, files: Object.keys(sources) };
  writeSources(directory, { ...sources, "tsconfig.json": JSON.stringify(config) });
  return promisify(execFile)(resolveFromRoot("node_modules/.bin/tsc"), ["--pretty", "false"], { cwd: directory }).then(
    () => "",
    (error) => error.stdout || error.message,
  );
}
