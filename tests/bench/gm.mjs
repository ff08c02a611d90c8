// Benchmarks of the GM functions, timed inside the userscript. Functions that open browser UI are excluded.
import { timeInScript } from "./timing.mjs";

const createGrants = (names) => ["@connect 127.0.0.1", ...names.split(" ").map((name) => `@grant GM_${name}`)];

function prepareValueCalls(length) {
  const keys = Array.from({ length }, (_, index) => `k${index}`);
  return {
    "`setValue` of each, stored": (runIndex) => Promise.all(keys.map((key) => GM.setValue(key, runIndex))),
    "`getValue` of each": () => keys.map((key) => GM_getValue(key)),
    "`listValues` and `getValues`": () => GM_getValues(GM_listValues()),
    "`setValues`": (runIndex) => GM.setValues(Object.fromEntries(keys.map((key) => [`${runIndex}${key}`, runIndex]))),
    "`deleteValues`": (runIndex) => GM.deleteValues(keys.map((key) => `${runIndex}${key}`)),
  };
}

function prepareBrowserCalls({ length, url }) {
  const runConcurrently = (call) => () => Promise.all(Array.from({ length }, (_, index) => call(`n${index}`)));
  return {
    "`xmlHttpRequest`": runConcurrently(() => GM.xmlHttpRequest({ url })),
    "`cookie.set`": runConcurrently((name) => GM.cookie.set({ name, value: "v" })),
    "`cookie.list`": runConcurrently((name) => GM.cookie.list({ name })),
    "`cookie.delete`": runConcurrently((name) => GM.cookie.delete({ name })),
    "`saveTab`": runConcurrently((name) => GM.saveTab({ name })),
    "`getTab`": runConcurrently(() => GM.getTab()),
    "`getTabs`": runConcurrently(() => GM.getTabs()),
    "`setClipboard`": runConcurrently((name) => GM.setClipboard(name)),
    "`getResourceText` of 10 KB": runConcurrently(() => GM_getResourceText("data")),
    "`addStyle`": runConcurrently((name) => GM_addStyle(`.${name} { color: red }`)),
    "`addElement`": runConcurrently((name) => GM_addElement(document.body, "p", { textContent: name })),
  };
}

export const cases = [
  {
    name: "GM, with N values",
    size: 100,
    run: (margay, count) =>
      timeInScript(margay, prepareValueCalls, count, {
        meta: createGrants("setValue getValue listValues getValues setValues deleteValues"),
      }),
  },
  {
    name: "GM, N calls at once",
    size: 10,
    run(margay, length) {
      const url = margay.site.route("/data", { body: "x".repeat(10_000) }, { logged: false });
      const grants = createGrants(
        "xmlhttpRequest cookie saveTab getTab getTabs setClipboard getResourceText addStyle addElement",
      );
      return timeInScript(margay, prepareBrowserCalls, { length, url }, { meta: [...grants, `@resource data ${url}`] });
    },
  },
];
