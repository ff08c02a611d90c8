// Adds the WASM core to the extension: copies its files, and exposes its bindings as the module "core-bindings".
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { resolveFromRoot } from "./paths.mjs";

const CORE_DIRECTORY = resolveFromRoot("target/core");

/** @param {string} outputDirectory */
export function copyCore(outputDirectory) {
  for (const name of readdirSync(CORE_DIRECTORY).filter((name) => name.endsWith(".wasm"))) {
    cpSync(join(CORE_DIRECTORY, name), join(outputDirectory, name));
  }
}

/**
 * The bindings keep one instance and its loaded parts in module state, so they are wrapped in a factory function.
 * @type {import("esbuild").Plugin}
 */
export const coreBindingsPlugin = {
  name: "core-bindings",
  setup(bundler) {
    // wasm-bindgen lists a module once for each function that it imports from it.
    const logOverride = { "duplicate-object-key": /** @type {const} */ ("silent") };
    Object.assign(bundler.initialOptions, { logOverride });
    bundler.onResolve({ filter: /^core-bindings$/ }, ({ path }) => ({ path, namespace: path }));
    bundler.onLoad({ filter: /./, namespace: "core-bindings" }, async () => {
      const { outputFiles } = await build({
        entryPoints: [join(CORE_DIRECTORY, "core.js")],
        bundle: true,
        write: false,
        logOverride,
        globalName: "bindings",
        define: { "import.meta.url": "directoryUrl", "WebAssembly.instantiateStreaming": "instantiate" },
        banner: { js: "export default (directoryUrl, instantiate) => {" },
        footer: { js: "return bindings; };" },
      });
      return { contents: outputFiles[0]?.text };
    });
  },
};
