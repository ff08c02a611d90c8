// Loads modules of extension/src, which are written for a bundler: imports without an extension, JSX and CSS.
import { existsSync, readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { pathToFileURL } from "node:url";
import { transformSync } from "esbuild";
import { resolveFromRoot } from "../../../extension/build/paths.mjs";

const SOURCE_URL = pathToFileURL(resolveFromRoot("extension/src/")).href;
const ESBUILD_OPTIONS = { jsx: "automatic", jsxImportSource: "preact", sourcemap: "inline" };

registerHooks({
  resolve(specifier, context, nextResolve) {
    if (!context.parentURL?.startsWith(SOURCE_URL) || !specifier.startsWith("."))
      return nextResolve(specifier, context);
    const suffix = [".ts", ".tsx", "/index.ts"].find((suffix) =>
      existsSync(new URL(specifier + suffix, context.parentURL)),
    );
    return nextResolve(specifier + (suffix ?? ""), context);
  },

  load(url, context, nextLoad) {
    if (url.endsWith(".css")) return { format: "module", source: "", shortCircuit: true };
    if (!url.startsWith(SOURCE_URL)) return nextLoad(url, context);
    const options = { ...ESBUILD_OPTIONS, format: "esm", loader: url.split(".").at(-1), sourcefile: url };
    const { code } = transformSync(readFileSync(new URL(url), "utf8"), options);
    return { format: "module", source: code, shortCircuit: true };
  },
});

/** Imports `path`, relative to extension/src. A static import would be resolved before the hooks are registered. */
export const importSource = (path) => import(SOURCE_URL + path);
