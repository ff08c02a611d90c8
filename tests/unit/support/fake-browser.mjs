// Installs the globals that the extension's modules use outside the DOM. The interface language is American English.

import { readFileSync } from "node:fs";
import { findSources } from "../../../extension/build/paths.mjs";

const messages = Object.assign(
  {},
  ...findSources(/(?:^|\/)messages\.json$/).map(({ path }) => JSON.parse(readFileSync(path, "utf8"))),
);

function createStorage() {
  const items = new Map();
  return {
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => void items.set(key, value),
    removeItem: (key) => void items.delete(key),
    clear: () => items.clear(),
  };
}

const windowEvents = new EventTarget();

const globals = {
  chrome: {
    i18n: {
      getUILanguage: () => "en-US",
      getMessage: (key, values) => messages[key].en.replace(/\$(\d)/g, (_, position) => values[position - 1]),
    },
    runtime: {},
  },
  document: Object.assign(new EventTarget(), { readyState: "complete" }),
  location: new URL("chrome-extension://margay/manage.html"),
  localStorage: createStorage(),
  sessionStorage: createStorage(),
  addEventListener: windowEvents.addEventListener.bind(windowEvents),
  dispatchEvent: windowEvents.dispatchEvent.bind(windowEvents),
};

for (const [name, value] of Object.entries(globals)) Object.defineProperty(globalThis, name, { value, writable: true });
