// Deletions with Undo, conflicts between two tabs, and the permission prompt.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openChat } from "./support/chat.mjs";
import { BOTH_BROWSERS, createUserscript, suite, waitUntil } from "./support/index.mjs";
import { assertAccessible, checkPage, openSection } from "./support/pages.mjs";
import { createMinimalMcpHandler } from "./support/plain-mcp.mjs";
import { clickPromptButton, respondToPrompt, waitForPrompt } from "./support/prompts.mjs";
import { queueToolCalls, runToolTurn } from "./support/tools.mjs";

const getButton = (page, name) => page.getByRole("button", { name, exact: true });

suite("undo in the core", BOTH_BROWSERS, (margay) => {
  test("a removed script is unlisted immediately, and Undo restores it with its values and files", async () => {
    async function countVisit() {
      const visitCount = await GM.getValue("visits", 0);
      await GM.setValue("visits", visitCount + 1);
      if (visitCount === 0) await CAT.agent.opfs.write("note.txt", "kept");
      return [visitCount, (await CAT.agent.opfs.list("")).map(({ name }) => name)];
    }
    const script = await margay.installTestScript(
      ["@grant GM.getValue", "@grant GM.setValue", "@grant CAT.agent.opfs"],
      countVisit,
    );
    await script.run(countVisit);
    await margay.call("undo.run", { id: "u", method: "scripts.remove", params: { id: script.id } });
    assert.deepEqual(await margay.call("scripts.list", {}), []);
    await margay.killWorker();
    await margay.call("undo.revert", { id: "u" });
    assert.deepEqual(await script.run(countVisit), [1, ["note.txt"]]);
    assert.equal(atob((await margay.call("files.read", { path: "note.txt" }, { as: script.id })).base64), "kept");
  });
});

suite("actions", {}, (margay) => {
  test("a long prompt keeps its buttons in the viewport, and a revocation applies while Undo is available", async (context) => {
    const calledTools = [];
    const server = createMinimalMcpHandler({
      "tools/list": () => ({ tools: [{ name: "查询订单" }] }),
      "tools/call": ({ name }) => ({ content: [{ type: "text", text: String(calledTools.push(name)) }] }),
    });
    margay.site.route("/mcp", server);
    await margay.call("mcp.add", { name: "Shop", url: margay.site.url("/mcp") });
    const script = await margay.installTestScript(["@grant CAT.agent.conversation"], runToolTurn);
    const orders = Array.from({ length: 40 }, (_, id) => ({ id, note: "A long line of text. ".repeat(8) }));
    const startTurn = () => {
      queueToolCalls(margay, ["mcp_shop_ChaXunDingDan", { orders }]);
      return script.run(runToolTurn);
    };

    const allowedTurn = startTurn();
    const prompt = await waitForPrompt(margay);
    await prompt.setViewportSize({ width: 520, height: 530 });
    assert.match(await prompt.locator("main").innerText(), /Shop \(.+\)\s+Tool\s+查询订单/);
    assert.equal(await prompt.locator("pre").textContent(), JSON.stringify({ orders }, null, 2));
    for (const name of ["Allow once", "Don't allow", "Always allow", "Never allow"]) {
      const { y, height } = await getButton(prompt, name).boundingBox();
      assert.ok(y + height <= 530, `"${name}" ends at ${y + height} px`);
    }
    await assertAccessible(prompt);
    await margay.screenshot(prompt, "prompt-long-arguments");
    await clickPromptButton(prompt, "Always allow");
    await allowedTurn;

    const page = await openSection(context, margay, "permissions");
    await page.getByRole("button", { name: /^Revoke 查询订单 on Shop/ }).click();
    // The toast does not time out while it has the focus.
    await getButton(page, "Undo").focus();
    const deniedTurn = startTurn();
    await respondToPrompt(margay, "Don't allow");
    await deniedTurn;
    await getButton(page, "Undo").click();
    await page.getByText("Always allowed").waitFor();
    await startTurn();
    assert.deepEqual(calledTools, ["查询订单", "查询订单"]);
  });

  test("Back shows a removed script as deleted, and Undo does not replace a newer install", async (context) => {
    const source = createUserscript(["@name Removed", "@match https://a.test/*"], "");
    const { id } = await margay.install(source);
    const page = await openSection(context, margay, `scripts/edit/${id}`);
    await getButton(page, "Actions for Removed").click();
    await page.getByRole("menuitem", { name: "Remove" }).click();
    await getButton(page, "Undo").focus();
    await page.goBack();
    await page.getByText("This has been deleted.").waitFor();

    const reinstalledScript = await margay.install(source);
    await getButton(page, "Undo").click();
    await page.getByRole("alert").filter({ hasText: "has been installed again" }).waitFor();
    await getButton(page, "Undo").focus();
    await margay.call("scripts.remove", { id: reinstalledScript.id });
    await getButton(page, "Undo").click();
    await page.getByRole("heading", { name: "Removed" }).waitFor();
  });

  for (const path of ["chat.html#/", "chat.html?private#/"]) {
    test(`/clear, /reset and /new have Undo in ${path}`, async (context) => {
      const { page, sendMessage, waitForAssistantMessage } = await openChat(context, margay, path);
      margay.model.reply("First answer", "Second answer");
      await sendMessage("First question");
      await waitForAssistantMessage("First answer");
      for (const command of ["/clear ", "/reset ", "/new "]) {
        await sendMessage(command);
        await page.getByText("What can I help with?").waitFor();
        await getButton(page, "Undo").click();
        await waitForAssistantMessage("First answer");
      }
      await sendMessage("Second question");
      await waitForAssistantMessage("Second answer");
      assert.match(margay.model.requests.at(-1).text, /First question/);
    });
  }

  test("Undo from the chat's header returns to the conversation, which Back shows as deleted", async (context) => {
    const { page, sendMessage, waitForAssistantMessage } = await openChat(context, margay, "manage.html#/chat");
    margay.model.reply("An answer");
    await sendMessage("Doomed");
    await waitForAssistantMessage("An answer");
    for (const navigatesBack of [false, true]) {
      await getButton(page, "Actions for Doomed").click();
      await page.getByRole("menuitem", { name: "Delete" }).click();
      await getButton(page, "Undo").focus();
      if (navigatesBack) await page.goBack();
      await page.getByText(navigatesBack ? "This conversation was deleted" : "What can I help with?").waitFor();
      await getButton(page, "Undo").click();
      await waitForAssistantMessage("An answer");
    }
  });

  test("saving a skill from a stale tab reports a conflict, and either version can be chosen", async (context) => {
    const { id } = await margay.call("skills.create", { slug: "greet", template: "Greet {{text}}", scope: "global" });
    const getStoredName = async () => (await margay.call("skills.get", { id })).draft.name;
    const page = await openSection(context, margay, `skills/edit/${id}`);
    const nameInput = page.getByLabel("Name (optional)");
    async function saveOverNewerEdit(newerName) {
      await nameInput.fill("Mine");
      await margay.call("skills.update", { id, changes: { name: newerName } });
      await getButton(page, "Save").click();
      await page.getByText("This has changed since you opened it").waitFor();
      assert.deepEqual([await nameInput.inputValue(), await getStoredName()], ["Mine", newerName]);
    }
    await saveOverNewerEdit("Newer");
    await checkPage(page, "form-conflict");
    await getButton(page, "Load the newer version").click();
    await waitUntil(async () => (await nameInput.inputValue()) === "Newer");
    await saveOverNewerEdit("Newest");
    await getButton(page, "Save mine anyway").click();
    await waitUntil(async () => (await getStoredName()) === "Mine");
  });

  test("every other form reports a conflict with a save from another tab", async (context) => {
    const script = await margay.install(
      createUserscript(["@name Edited", "@grant CAT.agent.conversation", "@match https://a.test/*"], ""),
    );
    const task = await margay.call("tasks.create", { name: "Task", crontab: "0 0 1 1 *", prompt: "p" });
    const workspaceId = await margay.call("workspaces.save", { id: "", name: "Team", members: {} });
    const server = await margay.call("mcp.add", { name: "Off", url: margay.site.url("/none"), enabled: false });
    const { defaultId } = await margay.call("models.list", {});
    const forms = [
      [`models/edit/${defaultId}`, "Model", "one", "two"],
      [`mcp/edit/${server.id}`, "Name", "One", "Two"],
      [`tasks/edit/${task.id}`, "Name", "One", "Two"],
      [`workspaces/edit/${workspaceId}`, "Name", "One", "Two"],
      [`scripts/edit/${script.id}/sites`, "Your tags", "one", "two"],
      ["tools", "Server address", "https://one.test", "https://two.test"],
      ["usage", "Tokens a day for Edited", "1000", "2000"],
    ];
    const tabs = [await openSection(context, margay, "files"), await openSection(context, margay, "files")];
    for (const [route, label, ...texts] of forms) {
      const inputs = tabs.map((tab) => tab.getByLabel(label, { exact: true }).and(tab.locator("input")));
      for (const [index, tab] of tabs.entries()) {
        // The previous form may have an input with the same label, so it must be unmounted first.
        await tab.evaluate(() => (location.hash = "#/files"));
        await inputs[index].waitFor({ state: "detached" });
        await tab.evaluate((route) => (location.hash = `#/${route}`), route);
        await inputs[index].fill(texts[index]);
      }
      // An earlier toast may expire at any time, so only a toast without this mark confirms the save.
      await tabs[0].locator(".toast").evaluateAll((toasts) => toasts.map((toast) => (toast.dataset.isEarlier = "")));
      const newToast = tabs[0].locator(".toast:not([data-is-earlier])");
      await inputs[0].press("Enter");
      await waitUntil(async () => !tabs[0].url().endsWith(route) || (await newToast.count()) > 0);
      await inputs[1].press("Enter");
      await getButton(tabs[1], "Load the newer version").click();
      await waitUntil(async () => (await inputs[1].inputValue()).replaceAll(",", "") === texts[0], {
        description: `"${texts[0]}" in ${route}`,
      });
    }
  });
});
