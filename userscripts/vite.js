/** The module in which vite-plugin-monkey imports Vite's client and the project's entry. */
const ENTRY_PATH = "/__vite-plugin-monkey.entry.js";
const LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"];
const NOT_ISOLATED_MESSAGE =
  'createDevLoader needs an isolated world. Add a CAT grant or "@inject-into content", and remove "@inject-into page".';

/** @type {typeof import("./vite.d.ts").createDevLoader} */
export function createDevLoader(origin) {
  const entryUrl = URL.parse(ENTRY_PATH, origin);
  if (!entryUrl || !LOOPBACK_HOSTS.includes(entryUrl.hostname)) {
    throw new TypeError(`origin must be a loopback URL such as "http://127.0.0.1:5173", not "${origin}".`);
  }
  return ({ userscript, mode }) => {
    if (mode !== "serve") return userscript;
    const grantedNames = userscript.match(/(?<=@grant\s+)GM_\w+/g) ?? [];
    const globalNames = new Set(["CAT", "GM", "GM_info", "console", ...grantedNames]);
    return [
      userscript,
      `if (GM_info.injectInto !== "content") throw new Error(${JSON.stringify(NOT_ISOLATED_MESSAGE)});`,
      "// A module cannot access the script's scope, but shares the global object of its isolated world.",
      "// In Firefox, `window` is a different object, whose added properties are also private to this world.",
      ...Array.from(
        globalNames,
        (name) => `if (typeof ${name} !== "undefined") globalThis.${name} = window.${name} = ${name};`,
      ),
      "// Reading the script's own `unsafeWindow` would log a warning.",
      "window.unsafeWindow = window;",
      "// This skips vite-plugin-monkey's loader below, which would run the modules in the page's world.",
      `return import(${JSON.stringify(entryUrl.href)});`,
    ].join("\n");
  };
}
