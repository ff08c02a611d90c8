// The scripts of a long-time user, which the benchmarks and the chaos test install in addition to their own.
import { createUserscript } from "../e2e/support/index.mjs";
import { generateText } from "./text-generator.mjs";

const SCRIPT_COUNT = 50;
/** The first scripts run on every page. Each of the others runs on one site, which no test visits. */
const GLOBAL_SCRIPT_COUNT = 3;
/** The last scripts each have a `@require` dependency of 1 MB, and 1 MB of values. */
const LARGE_SCRIPT_COUNT = 4;
const GRANTS = ["GM_getValue", "GM_setValue", "GM_addStyle", "GM_xmlhttpRequest"].map((name) => `@grant ${name}`);

/** About `byteCount` bytes of function declarations, which differ for each `seed`. */
export function generateCode(byteCount, seed) {
  let code = "";
  for (let index = 0; code.length < byteCount; index++) {
    code += `function f${seed}_${index}(items) { return items.filter((item) => item.id > ${index}).map(String); }\n`;
  }
  return code;
}

/** Stores `keyCount` values of about 10 KB each for a script. */
export function storeValues(margay, scriptId, keyCount) {
  const createEntry = (_, index) => [`cache-${index}`, JSON.stringify({ index, text: generateText(2200, index) })];
  const values = Object.fromEntries(Array.from({ length: keyCount }, createEntry));
  return margay.call("values.set", { values }, { as: scriptId });
}

/** Installs 50 scripts, with about 4.5 MB of code and 4.5 MB of values. */
export async function installRealisticProfile(margay) {
  for (let index = 0; index < SCRIPT_COUNT; index++) {
    const isLarge = index >= SCRIPT_COUNT - LARGE_SCRIPT_COUNT;
    const meta = [
      `@name Resident ${index}`,
      `@match ${index < GLOBAL_SCRIPT_COUNT ? "*://*/*" : `*://resident${index}.test/*`}`,
      `@run-at ${index % 3 === 0 ? "document-start" : "document-idle"}`,
      ...(index % 10 === 9 ? ["@inject-into content"] : []),
      ...GRANTS,
    ];
    if (isLarge) {
      const dependency = { body: generateCode(2 ** 20, `library${index}`) };
      meta.push(`@require ${margay.site.route(`/library-${index}.js`, dependency, { logged: false })}`);
    }
    const { id } = await margay.install(
      createUserscript(meta, `GM_getValue("cache-0");\n${generateCode(10_000, index)}`),
    );
    await storeValues(margay, id, isLarge ? 100 : 1);
  }
}
