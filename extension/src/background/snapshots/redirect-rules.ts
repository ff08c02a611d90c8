// Chromium: a snapshot is a session rule that redirects its URL to a data URL. Session rules are never written to disk.
import { SNAPSHOT_BASE_URL } from "../../protocol/snapshot";
import { callOffscreen } from "../offscreen";
import { getSnapshotName, type SnapshotStore } from "./store";

type Rule = chrome.declarativeNetRequest.Rule;

/** Lower ids belong to other features. */
const FALLBACK_RULE_ID = 10_000;
/** A long data URL is slow to read, and every update of session rules indexes all of them again. */
const MAX_INLINE_CHARS = 128 << 10;
const MAX_TOTAL_INLINE_CHARS = 512 << 10;
/** Longer snapshots are blobs of the offscreen document, which closes after 10 seconds without a request. */
const BLOB_LIFETIME_MS = 8_000;

const createRule = (id: number, path: string, body: string): Rule => ({
  id,
  priority: path ? 2 : 1,
  condition: { urlFilter: `|${SNAPSHOT_BASE_URL}${path}`, resourceTypes: ["xmlhttprequest"] },
  action: { type: "redirect", redirect: { url: `data:,${body}` } },
});

const expiryTimers = new Map<string, ReturnType<typeof setTimeout>>();
let rulesByName: Promise<Map<string, { id: number; length: number }>> | undefined;

/** An earlier worker's rules are still in effect. */
function getRules() {
  rulesByName ??= chrome.declarativeNetRequest.getSessionRules().then((rules) => {
    const toEntry = ({ id, condition, action }: Rule) => {
      const path = (condition.urlFilter as string).slice(`|${SNAPSHOT_BASE_URL}`.length);
      return [getSnapshotName(path), { id, length: action.redirect?.url?.length ?? 0 }] as const;
    };
    return new Map(rules.filter(({ id }) => id > FALLBACK_RULE_ID).map(toEntry));
  });
  return rulesByName;
}

async function createBlobUrl(text: string): Promise<string> {
  const reply = await callOffscreen("createBlobUrl", new Blob([text]));
  if ("error" in reply) throw new Error(reply.error);
  setTimeout(() => callOffscreen("revokeBlobUrl", reply.result), BLOB_LIFETIME_MS + 1_000);
  return reply.result as string;
}

export const redirectRuleStore: SnapshotStore = {
  // An empty response lets a page tell a miss from a policy that forbids synchronous requests. Dynamic rules persist.
  initialize: () =>
    chrome.declarativeNetRequest.updateDynamicRules({
      removeRuleIds: [FALLBACK_RULE_ID],
      addRules: [createRule(FALLBACK_RULE_ID, "", "")],
    }),

  async publish({ path, isRequested }, text) {
    const name = getSnapshotName(path);
    const rules = await getRules();
    const otherRules = [...rules].filter(([otherName]) => otherName !== name).map(([, rule]) => rule);
    const totalLength = otherRules.reduce((sum, { length }) => sum + length, text.length);
    const isInline = text.length <= MAX_INLINE_CHARS && totalLength <= MAX_TOTAL_INLINE_CHARS;
    if (!isInline && !isRequested) return 0;
    clearTimeout(expiryTimers.get(name));
    const body = isInline ? text : await createBlobUrl(text);
    const id = rules.get(name)?.id ?? Math.max(FALLBACK_RULE_ID, ...otherRules.map((rule) => rule.id)) + 1;
    await chrome.declarativeNetRequest.updateSessionRules({
      removeRuleIds: [id],
      addRules: [createRule(id, path, body)],
    });
    rules.set(name, { id, length: body.length });
    if (isInline) return null;
    // A rule that outlived its blob would make each page log a failed request.
    expiryTimers.set(
      name,
      setTimeout(() => redirectRuleStore.remove([name]), BLOB_LIFETIME_MS + 500),
    );
    return BLOB_LIFETIME_MS;
  },

  async remove(names) {
    const rules = await getRules();
    const removed = [...rules].filter(([name]) => names?.includes(name) ?? true);
    if (removed.length) {
      await chrome.declarativeNetRequest.updateSessionRules({ removeRuleIds: removed.map(([, { id }]) => id) });
    }
    // A snapshot may have been published again while an expired one was being removed.
    for (const [name, rule] of removed) if (rules.get(name) === rule) rules.delete(name);
    return removed.map(([name]) => name);
  },
};
