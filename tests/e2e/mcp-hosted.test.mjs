import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { startAuthorizationServer, startHostedMcpServer } from "./support/hosted-mcp.mjs";
import { BOTH_BROWSERS, createLatch, suite, waitUntil } from "./support/index.mjs";
import { checkPage, clickButton, openSection } from "./support/pages.mjs";
import { respondToPrompt } from "./support/prompts.mjs";
import { queueToolCalls, runToolTurn } from "./support/tools.mjs";

const REDIRECT_URI = "http://127.0.0.1:27614/margay/callback";

suite("hosted MCP servers", BOTH_BROWSERS, (margay, browser) => {
  const chromiumOnly = { skip: browser !== "chromium" };
  /** Listens at the redirect URI, to which the browser must never send an authorization code. */
  const redirectListener = createServer((request, response) => response.end(String(leakedUrls.push(request.url))));
  const leakedUrls = [];
  let script;
  before(async () => {
    const { hostname: host, port } = new URL(REDIRECT_URI);
    await once(redirectListener.listen({ host, port, reusePort: process.platform === "linux" }), "listening");
  });
  after(() => redirectListener.close().closeAllConnections());

  async function addServer(context, authorizationServer, ...urlParts) {
    const mcpServer = await startHostedMcpServer(authorizationServer);
    context.after(async () => {
      await margay.call("mcp.remove", { id: "docs" });
      mcpServer.close();
      authorizationServer?.close();
      assert.deepEqual(leakedUrls, []);
    });
    return { mcpServer, view: await margay.call("mcp.add", { name: "Docs", url: mcpServer.url(...urlParts) }) };
  }

  const waitForStatus = (expected) => waitUntil(async () => (await margay.call("mcp.list"))[0].signIn === expected);

  async function callTools(...calls) {
    queueToolCalls(margay, ...calls);
    script ??= await margay.installTestScript(["@grant CAT.agent.conversation"], runToolTurn);
    const { tab, result } = await script.start(runToolTurn);
    for (const _ of calls) await respondToPrompt(margay, "Allow once");
    return result.finally(() => tab.close());
  }

  test("connects to a 2026-07-28 server through a redirect, and removes only its own Origin header", async (context) => {
    const { mcpServer, view } = await addServer(context, undefined, "/moved", "mcp.test");
    assert.deepEqual([view.error, view.toolNames], [undefined, ["query", "echo_token", "write"]]);
    const { contents } = await margay.call("mcp.readResource", { id: "docs", uri: "note://one" });
    assert.equal(contents[0].text, "First");
    if (browser === "chromium") {
      assert.deepEqual(await callTools(["mcp_docs_query", { region: "北京" }]), ['1 row\n{"region":"北京"}']);
    }

    const tab = await margay.browser.open(margay.site.servePage("/page"));
    const postFromPage = (url) => fetch(url, { method: "POST", mode: "no-cors" }).then(() => null);
    await tab.evaluate(postFromPage, mcpServer.url("/mcp", "mcp.test"));
    assert.equal(mcpServer.requests.at(-1).headers.get("origin"), new URL(margay.site.url()).origin);
    await tab.close();
  });

  test("signs in across a worker stop, refreshes expired tokens, and signs out", async (context) => {
    const authorizationServer = await startAuthorizationServer();
    const { view } = await addServer(context, authorizationServer, "/mcp");
    assert.deepEqual([view.signIn, authorizationServer.clients.size], ["required", 0]);
    const [consentRequest, consent] = [createLatch(), createLatch()];
    authorizationServer.getConsent = () => {
      consentRequest.open();
      return consent;
    };
    const page = await margay.openPage("manage.html#/mcp");
    const countTabs = () => page.evaluate(async () => (await chrome.tabs.query({})).length);
    const tabCount = await countTabs();
    await page.click('[aria-label="Sign in to Docs"]');
    await consentRequest;
    await margay.killWorker();
    consent.open(true);
    await waitForStatus("active");
    await waitUntil(async () => (await countTabs()) === tabCount, { description: "the sign-in tab to close" });
    await page.close();
    assert.equal((await margay.call("mcp.list"))[0].toolNames.length, 3);

    for (const expectedCount of [2, 3]) {
      authorizationServer.expireAccessTokens();
      await Promise.all([1, 2, 3].map(() => margay.call("mcp.listTools", { id: "docs" })));
      assert.equal(authorizationServer.issuedCount, expectedCount);
      if (expectedCount === 2) await margay.killWorker();
    }
    await margay.call("mcp.signOut", { id: "docs" });
    assert.equal(authorizationServer.refreshTokens.size, 0);
    await assert.rejects(margay.call("mcp.listTools", { id: "docs" }), { errorCode: "auth", status: 401 });
  });

  test("uses an entered client, extends its scopes, and reveals no token", chromiumOnly, async (context) => {
    const authorizationServer = await startAuthorizationServer();
    const client = { client_id: "mine", client_secret: "secret-client", redirect_uris: [REDIRECT_URI] };
    authorizationServer.clients.set(client.client_id, client);
    await addServer(context, authorizationServer, "/mcp");
    const page = await openSection(context, margay, "mcp");
    await page.getByText("Sign-in required").waitFor();
    await checkPage(page, "mcp-sign-in-required");
    await page.getByRole("link", { name: "Docs" }).click();
    await page.getByText("Use your own OAuth client").click();
    await page.getByLabel("Client ID").fill(client.client_id);
    await page.getByLabel("Client secret").fill(client.client_secret);
    assert.equal(await page.getByLabel("Redirect URI").inputValue(), REDIRECT_URI);

    authorizationServer.getConsent = () => false;
    const [deniedTab] = await Promise.all([page.context().waitForEvent("page"), clickButton(page, "Sign in")]);
    await deniedTab.getByText("did not grant access (access_denied)").waitFor();
    await checkPage(deniedTab, "mcp-sign-in-failed");
    await deniedTab.close();
    authorizationServer.getConsent = () => true;
    await clickButton(page, "Sign in");
    await page.getByText("echo_token").waitFor();
    await checkPage(page, "mcp-signed-in");

    const [echoResult, writeResult] = await callTools(["mcp_docs_echo_token", {}], ["mcp_docs_write", {}]);
    assert.equal(echoResult, "token [hidden]");
    assert.match(writeResult.error, /requires more access.+Sign in again/);
    await page.getByText("Sign-in required").waitFor();
    await clickButton(page, "Sign in again");
    await page.getByText("Signed in").waitFor();
    assert.deepEqual(await callTools(["mcp_docs_write", {}]), ["written"]);
    assert.deepEqual([...authorizationServer.accessTokens.values()].at(-1).scopes, ["read", "write"]);
    assert.equal(authorizationServer.clients.size, 1);

    const views = await Promise.all([margay.call("mcp.list"), margay.call("mcp.getSignIn", { id: "docs" })]);
    assert.doesNotMatch(JSON.stringify([views, margay.model.requests.map(({ text }) => text)]), /secret-/);
    await clickButton(page, "Sign out");
    await page.getByText("Sign-in required").waitFor();
  });
});
