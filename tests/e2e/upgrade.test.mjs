// Checks that data stored by an earlier version opens in this one. A fixture never changes once its format is released.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash, generateKeyPairSync } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { resolveFromRoot } from "../../extension/build/paths.mjs";
import { createTemporaryDirectory } from "../../extension/launcher/processes.mjs";
import { API_KEY, Margay, sleep, waitUntil } from "./support/index.mjs";
import { loadFormatOneFixture, readProfile, writeProfile } from "./support/profile.mjs";
import { evaluateInExtension } from "./support/tabs.mjs";

async function startMargay(context, options) {
  const margay = new Margay({ models: [], ...options });
  context.after(() => margay.close());
  await margay.start();
  return margay;
}

/** Removes from `actual` the object fields that `expected` lacks, which later releases added. Arrays keep all items. */
function omitAddedFields(actual, expected) {
  if (Array.isArray(actual)) return actual.map((item, index) => omitAddedFields(item, expected?.[index]));
  if (typeof actual !== "object" || !actual || typeof expected !== "object" || !expected) return actual;
  const fields = Object.entries(actual).filter(([key]) => key in expected);
  return Object.fromEntries(fields.map(([key, value]) => [key, omitAddedFields(value, expected[key])]));
}

async function assertFixtureViews(margay) {
  for (const { method, params, as, result } of loadFormatOneFixture(margay).views) {
    assert.deepEqual(omitAddedFields(await margay.call(method, params, { as }), result), result, method);
  }
}

/** The fixture's script writes its stored value, its dependency's marker and its conversation title to the title. */
async function assertScriptRuns(margay) {
  margay.site.servePage("/page");
  const tab = await margay.browser.open(margay.site.url("/page", "run.test"));
  await waitUntil(async () => (await tab.title()) === "kept! Remember this", { description: "the script's title" });
  await tab.close();
}

/** Writes the fixture directly to storage, then restarts the browser so that the worker registers its script. */
async function installFixture(margay) {
  await writeProfile(margay, loadFormatOneFixture(margay).profile);
  await margay.restart();
  const listRegisteredScripts = () => evaluateInExtension(margay, () => chrome.userScripts.getScripts());
  await waitUntil(async () => JSON.stringify(await listRegisteredScripts()).includes("run.test"), {
    description: "the registration",
  });
}

/** Checks that the next turn uses the stored key, system prompt, summary, branch and masked value, and is stored. */
async function assertConversationContinues(margay) {
  const { params, as, result } = loadFormatOneFixture(margay).views.find(
    ({ method }) => method === "conversation.messages",
  );
  margay.model.reply("Still here");
  const turn = { turn: "next", input: { content: "And now?" }, options: { tools: [] }, commands: [] };
  await margay.call("conversation.chat", { ...params, ...turn }, { as });
  const [{ text, headers }] = margay.model.requests;
  assert.equal(headers["x-api-key"], API_KEY);
  assert.match(text, /Be brief.*GIST.*Hello \[EMAIL_1\].*See.*create_task.*And now\?/);
  assert.doesNotMatch(text, /Dear \[EMAIL_1\]|@example/);
  await margay.killWorker();
  const { messages } = await margay.call("conversation.messages", params, { as });
  assert.deepEqual(omitAddedFields(messages.slice(0, -2), result.messages), result.messages);
  assert.deepEqual(
    messages.slice(-2).map(({ content }) => content),
    ["And now?", "Still here"],
  );
}

test("a format 1 profile opens without data loss", async (context) => {
  const margay = await startMargay(context);
  await installFixture(margay);
  await assertFixtureViews(margay);
  await assertScriptRuns(margay);
  await assertConversationContinues(margay);
});

test("a profile of a newer format is rejected and not modified", async (context) => {
  const margay = await startMargay(context);
  const newerProfile = { ...loadFormatOneFixture(margay).profile, format: 1000 };
  await writeProfile(margay, newerProfile);
  await assert.rejects(margay.call("scripts.list"), /newer Margay/);
  await assert.rejects(margay.addModel(), /newer Margay/);
  assert.deepEqual(await readProfile(margay), newerProfile);
});

test("updating a packed extension preserves a format 1 profile", async (context) => {
  const temporaryDirectory = createTemporaryDirectory("packed");
  context.after(() => temporaryDirectory.remove());
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const keyFile = join(temporaryDirectory.path, "key.pem");
  writeFileSync(keyFile, privateKey.export({ type: "pkcs8", format: "pem" }));
  const digest = createHash("sha256")
    .update(publicKey.export({ type: "spki", format: "der" }))
    .digest("hex");
  const id = [...digest.slice(0, 32)].map((digit) => String.fromCharCode(97 + Number.parseInt(digit, 16))).join("");

  let version = "0.0.1";
  function prepareProfile(path) {
    const unpackedDirectory = join(temporaryDirectory.path, version);
    if (existsSync(unpackedDirectory)) return;
    cpSync(resolveFromRoot("dist/chromium"), unpackedDirectory, { recursive: true });
    const manifest = JSON.parse(readFileSync(join(unpackedDirectory, "manifest.json"), "utf8"));
    writeFileSync(join(unpackedDirectory, "manifest.json"), JSON.stringify({ ...manifest, version }));
    const flags = [
      `--pack-extension=${unpackedDirectory}`,
      `--pack-extension-key=${keyFile}`,
      `--user-data-dir=${temporaryDirectory.path}/packer`,
    ];
    const sandboxFlags = process.getuid() === 0 ? ["--no-sandbox"] : [];
    execFileSync(process.env.CHROMIUM ?? "chromium", ["--headless", ...sandboxFlags, ...flags], { stdio: "ignore" });
    mkdirSync(join(path, "External Extensions"), { recursive: true });
    const entry = { external_crx: `${unpackedDirectory}.crx`, external_version: version };
    writeFileSync(join(path, "External Extensions", `${id}.json`), JSON.stringify(entry));
  }

  const margay = await startMargay(context, { extensionDir: "", prepareProfile });
  await installFixture(margay);
  await assertScriptRuns(margay);

  version = "0.0.2";
  const getRunningVersion = async () => {
    const page = await margay.openPage("manifest.json");
    return page.evaluate(() => chrome.runtime.getManifest().version).finally(() => page.close());
  };
  // Chromium unpacks an update in one run, and defers it while the extension is active, at most until the next run.
  const isUpdated = async () => {
    await margay.restart();
    await sleep(3000);
    return (await getRunningVersion()) === version;
  };
  await waitUntil(() => isUpdated().catch(() => false), { timeoutMs: 90_000, description: "the update" });
  await assertScriptRuns(margay);
  await assertFixtureViews(margay);
  await assertConversationContinues(margay);
});
