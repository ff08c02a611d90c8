import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { BOTH_BROWSERS, createUserscript, suite, waitUntil } from "./support/index.mjs";
import { checkPage, clickButton, openPage, openSection } from "./support/pages.mjs";
import { waitForDataAttribute, waitForTabId } from "./support/tabs.mjs";
import { driveToolbarPopup } from "./support/toolbar-popup.mjs";

const MARK_PAGE_CODE = 'document.documentElement.dataset.ran = "yes";';

suite("the toolbar popup", { ...BOTH_BROWSERS, models: [] }, (margay, browser) => {
  const installScript = (name, meta, code = MARK_PAGE_CODE) =>
    margay.install(createUserscript([`@name ${name}`, "@run-at document-start", ...meta], code));

  async function openSite(context, host, path = "/inner/page") {
    margay.site.servePage(path);
    const tab = await margay.browser.open(margay.site.url(path, host));
    context.after(() => tab.close());
    return tab;
  }

  /** The script runs at document-start, so it has run by the time that the page has loaded. */
  const hasRun = (tab) => tab.evaluate(() => "ran" in document.documentElement.dataset);

  beforeEach(async () => {
    for (const { id } of await margay.call("scripts.list")) await margay.call("scripts.remove", { id });
  });

  test("disables a script only on the active tab's site, and enables it again", async (context) => {
    await installScript("Marker", ["@match *://*.test/*"]);
    const otherTab = await openSite(context, "b.test");
    const tab = await openSite(context, "a.test");
    const tabId = await waitForTabId(margay, "a.test");
    await waitForDataAttribute(tab, "ran");

    const [excludedText] = await driveToolbarPopup(margay, tabId, [
      { click: "[name=exclude]" },
      { read: ".popup-site:has([name=include])" },
      { click: ".banner button" },
      { closes: true },
    ]);
    assert.match(excludedText, /Off on a\.test/);
    await waitUntil(async () => !(await hasRun(tab).catch(() => true)), { description: "the reload" });
    await otherTab.reload();
    await waitForDataAttribute(otherTab, "ran");

    await driveToolbarPopup(margay, tabId, [{ click: "[name=include]" }, { read: "[name=exclude]" }]);
    await tab.reload();
    await waitForDataAttribute(tab, "ran");
  });

  test("runs a menu command in the active tab and closes", async (context) => {
    const code = `GM_registerMenuCommand("Mark", () => { ${MARK_PAGE_CODE} });`;
    await installScript("Commands", ["@match c.test", "@grant GM_registerMenuCommand"], code);
    const backgroundTab = await openSite(context, "c.test", "/background");
    const tab = await openSite(context, "www.c.test");
    const steps = [{ click: ".popup-commands button" }, { closes: true }];
    await driveToolbarPopup(margay, await waitForTabId(margay, "www.c.test"), steps);
    await waitForDataAttribute(tab, "ran");
    assert.equal(await hasRun(backgroundTab), false);
  });

  if (browser !== "chromium") return;

  test("shows each exclusion, and removes a host that was entered under Never runs on", async (context) => {
    const { id } = await installScript("Typed", ["@match *://*.test/*"]);
    const declaredScript = await installScript("Declared", ["@match *://*.test/*", "@exclude */inner/*"]);
    await installScript("Running", ["@match d.test"], "");
    const disabledScript = await installScript("Disabled", ["@match d.test"]);
    await margay.call("scripts.setEnabled", { id: disabledScript.id, enabled: false });
    const sitesPage = await openSection(context, margay, `scripts/edit/${id}/sites`);
    await sitesPage.getByLabel("Your @exclude,").fill("d.test");
    await clickButton(sitesPage, "Save");
    await sitesPage.getByText("Saved.").waitFor();
    assert.equal(await hasRun(await openSite(context, "www.d.test")), false);

    const popup = await openPage(context, margay, `popup.html?tab=${await waitForTabId(margay, "www.d.test")}`);
    const getGroup = (name) => popup.getByRole("group", { name });
    await getGroup("Typed").getByText("Excluded by your rule d.test").waitFor();
    await getGroup("Declared").getByText("The script excludes */inner/*").waitFor();
    await popup.getByText("Off on every site").waitFor();
    await checkPage(popup, "popup-exclusions");
    await clickButton(getGroup("Typed"), "Run on this site");
    await getGroup("Typed").getByRole("button", { name: "Not on this site" }).waitFor();
    assert.deepEqual((await margay.call("scripts.get", { id })).settings.overrides.excludes.entries, []);

    const [rulesPage] = await Promise.all([popup.context().waitForEvent("page"), clickButton(popup, "Edit rules")]);
    await rulesPage.waitForURL(`**/manage.html#/scripts/edit/${declaredScript.id}/sites`);
    await rulesPage.close();
  });
});
