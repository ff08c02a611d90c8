// The common helpers of the end-to-end tests. docs/development.md describes their use.
export { BOTH_BROWSERS, Margay, suite } from "./margay.mjs";
export { API_KEY, DROP_CONNECTION, END_RESPONSE, STALL, startModelServer } from "./model.mjs";
export { createUserscript } from "./script.mjs";
export { assertSdkTypes } from "./sdk-types.mjs";
export { STRICT_CSP, startSiteServer } from "./site.mjs";
export { createLatch, sleep, waitUntil } from "./wait.mjs";
