// The translation of the core's messages. tests/native/translations.rs checks that the Rust catalogue is complete.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { parse } from "acorn";
import { transformSync } from "esbuild";
import { findSources, resolveFromRoot } from "../../extension/build/paths.mjs";
import { createTranslator } from "../../extension/src/ui/core-messages/catalogue.ts";

const readCatalogue = (name) =>
  JSON.parse(readFileSync(resolveFromRoot("extension/src/ui/core-messages", name), "utf8"));
const typescriptCatalogue = readCatalogue("zh-typescript.json");
const catalogue = { ...readCatalogue("zh-rust.json"), ...typescriptCatalogue };
const translate = createTranslator(catalogue);

/** Each string and template literal below an ESTree node, with numbered placeholders. */
function* listTemplates(node) {
  // Its argument documents why a failure is harmless, and is never displayed.
  if (node?.callee?.name === "ignoreFailure") return;
  if (node?.type === "Literal" && typeof node.value === "string") yield node.value;
  if (node?.type === "TemplateLiteral") {
    yield node.quasis.map(({ value, tail }, index) => value.cooked + (tail ? "" : `{${index}}`)).join("");
  }
  for (const child of Object.values(node ?? {})) if (typeof child === "object") yield* listTemplates(child);
}

describe("the catalogue of core messages", () => {
  test("has exactly the sentences of the TypeScript that runs outside the pages", () => {
    // protocol/constants.ts is generated from Rust.
    const templates = findSources(/^(background|protocol|offscreen)\/(?!constants\.ts).*\.ts$/).flatMap(({ path }) => {
      const { code } = transformSync(readFileSync(path, "utf8"), { loader: "ts" });
      return [...listTemplates(parse(code, { ecmaVersion: "latest", sourceType: "module" }))];
    });
    const sentences = templates.filter((template) => /^[^\n]* [a-z]{2,} [^\n]*(\w\.|[}")]\.|: \{\d\})$/.test(template));
    assert.deepEqual([...new Set(sentences.filter((sentence) => !Object.hasOwn(catalogue, sentence)))], [], "missing");
    assert.deepEqual(
      Object.keys(typescriptCatalogue).filter((template) => !templates.includes(template)),
      [],
      "stale",
    );
  });

  test("translates every template, and copies each value as text", () => {
    const suffixes = ["", ' <b>$& $1 {0} {1:t} "x"', ". Try again later. The call was cancelled. y"];
    for (const [template, translation] of Object.entries(catalogue)) {
      // A template with no words, or with adjacent placeholders, is defined by the messages inside it.
      if (!/[a-z]/i.test(template) || /\} ?\{/.test(template)) continue;
      // A value that contains a message is unambiguous only if the template has one value, and does not translate it.
      const isUnambiguous = !translation.includes(":t}") && !template.includes("{1}") && /^\w.*\w\.$/.test(template);
      for (const suffix of isUnambiguous && template.length > 40 ? suffixes : suffixes.slice(0, 2)) {
        const fillPlaceholders = (text) => text.replace(/\{(\d+)(:t)?\}/g, (_, index) => `v${index}${suffix}`);
        assert.equal(translate(fillPlaceholders(template)), fillPlaceholders(translation), template);
      }
      const listIndexes = (text) => new Set(text.match(/(?<=\{)\d+(?=(:t)?\})/g));
      assert.deepEqual(listIndexes(translation), listIndexes(template), template);
    }
  });

  test("translates nested and appended messages, but not a server's error text", () => {
    for (const [message, expected] of [
      [
        "https://a.test/x.js could not be downloaded: the server answered 404. Check the address and your connection, then try again.",
        "无法下载 https://a.test/x.js：服务器返回了 404。请检查地址和网络连接后重试。",
      ],
      [
        "The provider answered 429: n must be 1. k must be 2. Try again later. It asks for a wait of 90 seconds.",
        "服务商返回了 429：n must be 1. k must be 2。请稍后重试。服务商要求等待 90 秒。",
      ],
      ["@run-at has no value, so it is skipped.", "@run-at 没有值，已跳过。"],
      ["Failed to fetch. Unknown: cause. Sorry.", "Failed to fetch. Unknown: cause. Sorry."],
      ["", ""],
    ]) {
      assert.equal(translate(message), expected);
    }
  });

  test("bounds the search time for a long message with many separators", () => {
    const value = "a: b. ".repeat(20_000);
    const startTime = performance.now();
    assert.equal(translate(`There is no attachment "${value}".`), `附件“${value}”不存在。`);
    assert.equal(translate(value), value);
    assert.ok(performance.now() - startTime < 5_000);
  });
});
