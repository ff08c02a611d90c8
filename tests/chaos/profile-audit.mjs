// Checks the stored conversations and attachments after the run.
import { waitUntil } from "../e2e/support/index.mjs";

async function listAllMessages(callAsScript, id) {
  const messages = [];
  for (let before; before !== 0;) {
    const page = await callAsScript("conversation.messages", { conversation: { id }, before });
    messages.unshift(...page.messages);
    before = page.start;
  }
  return messages;
}

/** Checks the script's conversations, and returns the number of attachments that they reference. */
async function auditScript(margay, testOracle, script, conversations) {
  const callAsScript = (method, params) => margay.call(method, params, { as: script.id });
  const messagesById = new Map();
  for (const { id } of await callAsScript("conversation.list"))
    messagesById.set(id, await listAllMessages(callAsScript, id));
  for (const { options, finalAction, isFinished, turns } of conversations) {
    const messages = messagesById.get(options.id);
    const mustExist = options.ephemeral ? isFinished && finalAction === "save" : finalAction !== "delete";
    const mustNotExist = options.ephemeral ? finalAction !== "save" : isFinished && finalAction === "delete";
    if (messages && mustNotExist) testOracle.addViolation(`The conversation ${options.id} should not be stored.`);
    if (messages || mustExist) testOracle.auditMessages(messages ?? [], turns);
  }
  const blocks = [...messagesById.values()].flat().flatMap(({ content }) => (Array.isArray(content) ? content : []));
  // Each attachment's content is its name.
  const attachmentNames = new Map(
    blocks.filter((block) => block.attachmentId).map((block) => [block.attachmentId, block.name]),
  );
  for (const [id, name] of attachmentNames) {
    const file = await callAsScript("files.readAttachment", { id }).catch(() => null);
    if (!file || atob(file.base64) !== name) testOracle.addViolation(`The attachment ${name} is missing or corrupt.`);
  }
  testOracle.incrementCounter("attachments audited", attachmentNames.size);
  return attachmentNames.size;
}

export async function auditProfile(margay, testOracle, scripts, conversations) {
  let attachmentCount = 0;
  for (const script of scripts) {
    const scriptConversations = conversations.filter((conversation) => conversation.script === script);
    attachmentCount += await auditScript(margay, testOracle, script, scriptConversations);
  }
  const page = await margay.openPage("manage.html");
  const countBlobs = () =>
    page.evaluate(async () => (await Array.fromAsync((await navigator.storage.getDirectory()).keys())).length);
  // The browser has just started, so the cleanup of unreferenced files may still be running.
  await waitUntil(async () => (await countBlobs()) === attachmentCount, { timeoutMs: 60_000 }).catch(async () => {
    testOracle.addViolation(`${await countBlobs()} files are on disk, but conversations reference ${attachmentCount}.`);
  });
}
