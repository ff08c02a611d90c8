import assert from "node:assert/strict";
import { test } from "node:test";
import { importSource } from "./support/import-source.mjs";
import "./support/fake-browser.mjs";

const { Draft } = await importSource("chat/draft.ts");
const { storeDraft, getStoredDraft, removeDrafts } = await importSource("ui/form/drafts.ts");

const createContext = (part, text) => ({ part, title: "Title", url: "https://a.test/", text });

test("a chat draft is loaded from localStorage, saved there, and removed when it is consumed", () => {
  const key = "draft:conversation:owner/stored";
  localStorage.setItem(key, "saved");
  const draft = Draft.getOrCreate({ owner: "owner", id: "stored" });
  assert.equal(draft.input.value.text, "saved");
  draft.update({ text: "edited" });
  assert.equal(localStorage.getItem(key), "edited");
  assert.equal(Draft.getOrCreate({ owner: "script", id: "stored" }).input.value.text, "");
  assert.equal(Draft.getOrCreate({ owner: "owner", id: "stored" }).take().text, "edited");
  assert.deepEqual([draft.input.value.text, localStorage.getItem(key)], ["", null]);
});

test("a chat draft over the storage quota stays in memory, and leaves no stale copy", (context) => {
  const draft = Draft.getOrCreate({ owner: "owner", id: "quota" });
  draft.update({ text: "short" });
  context.mock.method(localStorage, "setItem", () => assert.fail("QuotaExceededError"));
  draft.update({ text: "long" });
  assert.deepEqual([draft.input.value.text, localStorage.getItem("draft:conversation:owner/quota")], ["long", null]);
});

test("unsent input is restored before newer input, and a context replaces that of the same page part", () => {
  const draft = Draft.getOrCreate({ owner: "owner", id: "restored" });
  draft.update({ text: "first", contexts: [createContext("outline", "a")] });
  const unsentInput = draft.take();
  draft.update({ text: "second" });
  draft.addContext(createContext("text", "old"));
  draft.addContext(createContext("text", "new"));
  draft.restoreInput(unsentInput);
  const contexts = [createContext("outline", "a"), createContext("text", "new")];
  assert.deepEqual(draft.input.value, { text: "first\nsecond", files: [], contexts });
});

test("deleting a record removes its form drafts, and undo restores those not edited since", () => {
  const keys = ["owner:1", "owner:1 value:a", "owner:12"];
  const isUnloadAllowed = () => dispatchEvent(new Event("beforeunload", { cancelable: true }));
  for (const key of keys) storeDraft(key, "old");
  const restoreDrafts = removeDrafts("owner:1");
  assert.deepEqual(keys.map(getStoredDraft), [undefined, undefined, "old"]);
  storeDraft("owner:1", "new");
  restoreDrafts();
  assert.deepEqual(keys.map(getStoredDraft), ["new", "old", "old"]);
  assert.equal(isUnloadAllowed(), false);
  for (const key of keys) storeDraft(key, undefined);
  assert.equal(isUnloadAllowed(), true);
});
