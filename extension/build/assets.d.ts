// Declarations for the modules and constants that the bundler provides.
declare module "*.css" {
  /** Available when it is imported `with { type: "text" }`. */
  const source: string;
  export default source;
}

/** The script API's members, by scope and name: see script-api.mjs. */
declare const SCRIPT_API: Record<string, Record<string, { detail: string; info: string }>>;

declare module "core-bindings" {
  export default function createBindings(
    directoryUrl: string,
    instantiate: typeof WebAssembly.instantiateStreaming,
  ): typeof import("#core");
}
