import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { strToU8, zipSync } from "fflate";
import { createUserscript, suite, waitUntil } from "./support/index.mjs";
import { checkPage, hasUnloadConfirmation, openSection } from "./support/pages.mjs";

const getButton = (page, name) => page.getByRole("button", { name, exact: true });
const getLink = (page, name) => page.getByRole("link", { name, exact: true });
const navigateToRoute = (page, route) =>
  page.evaluate((route) => Object.assign(location, { hash: `#/${route}` }).hash, route);

suite("the pages for skills, workspaces, masking and the event log", (margay) => {
  const getSkill = (id) => margay.call("skills.get", { id });
  const installScript = (name) => margay.install(createUserscript([`@name ${name}`, "@match https://site.test/*"]));

  test("show empty states, and add a starter skill with one click", async (context) => {
    const page = await openSection(context, margay, "event-log");
    await page.getByText("Nothing has changed yet").waitFor();
    await checkPage(page, "event-log-empty");
    await getLink(page, "Skills").click();
    await page.getByText("There is no limit").waitFor();
    await checkPage(page, "skills-empty");
    await getButton(page, "Add /translate").click();
    await getButton(page, "Add /summarise").click();
    await page.getByRole("switch", { name: "Enable /translate" }).click();
    await waitUntil(async () => !(await getSkill("translate")).draft.isEnabled);
    await page.getByRole("tab", { name: "Built in" }).click();
    const builtInPanel = page.getByRole("tabpanel");
    assert.deepEqual(
      [await builtInPanel.getByRole("listitem").count(), await builtInPanel.getByRole("button").count()],
      [7, 0],
    );
  });

  test("preview a skill while it is edited, and keep the input after a validation error", async (context) => {
    const page = await openSection(context, margay, "skills/new");
    await page.getByLabel("Slug").fill("help");
    await page.getByRole("textbox", { name: "Template" }).click();
    await page.keyboard.type("In a {{tone}} tone, answer {{问题}} about ");
    await getButton(page, "{{pageText}}").click();
    assert.deepEqual(await page.locator(".skill-placeholder").allTextContents(), [
      "{{tone}}",
      "{{问题}}",
      "{{pageText}}",
    ]);
    await getButton(page, "Add a default").click();
    await page.getByLabel("Defaults: name 1").fill("tone");
    await page.getByLabel("Defaults: value 1").fill("dry");
    await page.getByLabel("If 问题 is not typed, use").selectOption({ label: "Selection" });
    await page.getByLabel("问题 (required)").fill("ana@example.com");
    await page.getByText("In a dry tone, answer ana@example.com about {{pageText}}").waitFor();

    await getButton(page, "Save").click();
    await page.getByRole("alert").getByText('The slug "help" is reserved').waitFor();
    await checkPage(page, "skills-editor");
    await page.getByLabel("Slug").fill("ask");
    await getButton(page, "Save").click();
    await getLink(page, "/ask").waitFor();
    const { defaultParams, pageDefaults, inputSchema } = (await getSkill("ask")).draft;
    assert.deepEqual(
      [defaultParams, pageDefaults, inputSchema.required],
      [{ tone: "dry" }, { 问题: ["selection"] }, ["问题", "pageText"]],
    );
    assert.equal(margay.model.requests.length, 0);
  });

  test("a reference whose encoding the user does not choose is rejected by name", async (context) => {
    const page = await openSection(context, margay, "skills/new");
    const buffer = Buffer.from("café au lait", "latin1");
    await page.locator("input[type=file]").setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer });
    await page.getByRole("dialog").getByRole("button", { name: "Cancel" }).click();
    await page.getByText('"notes.txt" could not be read').waitFor();
    assert.equal(await hasUnloadConfirmation(page), false);
  });

  test("every form keeps unsaved text until it is discarded", async (context) => {
    const page = await openSection(context, margay, "event-log");
    const firstInput = page.locator("form input:is([type=text], [type=url])").first();
    const revealActions = {
      masking: () => getButton(page, "Add a pattern").click(),
      "models/new": () => page.getByLabel("Other").check(),
    };
    for (const route of ["skills/new", "tasks/new", "mcp/new", "workspaces/new", "models/new", "masking", "tools"]) {
      await navigateToRoute(page, route);
      await revealActions[route]?.();
      await firstInput.fill("kept");
      await navigateToRoute(page, "event-log");
      await firstInput.waitFor({ state: "detached" });
      await navigateToRoute(page, route);
      assert.deepEqual([await firstInput.inputValue(), await hasUnloadConfirmation(page)], ["kept", true], route);
      await getLink(page, "Cancel").or(getButton(page, "Discard changes")).click();
      assert.equal(await hasUnloadConfirmation(page), false, route);
      await navigateToRoute(page, "event-log");
      await firstInput.waitFor({ state: "detached" });
    }
  });

  test("a manual schema is validated, and preserved by the next edit", async (context) => {
    const { id } = await margay.call("skills.create", { slug: "tone", template: "Be {{tone}}", scope: "global" });
    const page = await openSection(context, margay, `skills/edit/${id}`);
    await page.locator("summary", { hasText: "Input schema" }).click();
    await page.getByRole("tab", { name: "Manual" }).click();
    const schemaInput = page.getByRole("textbox", { name: "JSON Schema" });
    await schemaInput.fill("{ oops");
    await getButton(page, "Save").click();
    await page.getByRole("alert").getByText("not valid JSON").waitFor();
    const properties = { tone: { enum: ["dry", "warm"] } };
    await schemaInput.fill(JSON.stringify({ properties }));
    await page.getByLabel("tone", { exact: true }).selectOption("warm");
    await page.getByText("Be warm").waitFor();
    await getButton(page, "Save").click();
    await getLink(page, "/tone").click();
    await page.getByLabel("Name (optional)").fill("Set the tone");
    await schemaInput.waitFor();
    await checkPage(page, "skills-editor-manual");
    await getButton(page, "Save").click();
    await page.getByText("Set the tone · ").waitFor();
    assert.deepEqual((await getSkill(id)).draft.inputSchema.properties, properties);
  });

  test("export, delete, restore and import a skill", async (context) => {
    await margay.call("skills.create", { slug: "spare", template: "Spare {{text}}", scope: "global" });
    const page = await openSection(context, margay, "skills");
    async function chooseAction(action) {
      await getButton(page, "Actions for /spare").click();
      await page.getByRole("menuitem", { name: action }).click();
    }
    const [download] = await Promise.all([page.waitForEvent("download"), chooseAction("Export")]);
    const buffer = await readFile(await download.path());
    await checkPage(page, "skills-list");
    await chooseAction("Delete");
    await getLink(page, "/spare").waitFor({ state: "detached" });
    await getButton(page, "Undo").click();
    await chooseAction("Delete");
    await page.getByRole("tab", { name: "Deleted" }).click();
    await getButton(page, "Restore /spare").click();
    await page.getByText("Nothing was deleted lately").waitFor();

    await margay.call("skills.update", { id: "spare", changes: { template: "Changed" } });
    await getLink(page, "Import").click();
    await page.locator("input[type=file]").setInputFiles({ name: "spare.json", mimeType: "application/json", buffer });
    await page.getByLabel("Replace the existing /spare").check();
    await getButton(page, "Import 1").click();
    await getLink(page, "/spare").waitFor();
    assert.equal((await getSkill("spare")).draft.template, "Spare {{text}}");
  });

  test("a draft contains only the edited fields, and is discarded with its skill or script", async (context) => {
    const script = await installScript("Holder");
    const page = await openSection(context, margay, "skills");
    async function createDraft(skill) {
      const { id } = await margay.call("skills.create", { template: "Text", ...skill });
      await navigateToRoute(page, `skills/edit/${id}`);
      await page.getByLabel("Description").fill("unsaved");
      await navigateToRoute(page, "skills");
      return id;
    }

    const id = await createDraft({ slug: "drafted", scope: "global" });
    await page.getByRole("switch", { name: "Enable /drafted" }).click();
    await waitUntil(async () => !(await getSkill(id)).draft.isEnabled);
    await getLink(page, "/drafted").click();
    assert.equal(await page.getByLabel("Description").inputValue(), "unsaved");
    assert.equal(await page.getByRole("switch").isChecked(), false);
    await navigateToRoute(page, "skills");
    await getButton(page, "Actions for /drafted").click();
    await page.getByRole("menuitem", { name: "Delete" }).click();
    await getLink(page, "/drafted").waitFor({ state: "detached" });
    assert.equal(await hasUnloadConfirmation(page), false);

    await createDraft({ slug: "held", scriptId: script.id });
    await navigateToRoute(page, "scripts");
    await getButton(page, "Actions for Holder").click();
    await page.getByRole("menuitem", { name: "Remove" }).click();
    assert.equal(await hasUnloadConfirmation(page), true);
    await getButton(page, "Dismiss").last().click();
    await waitUntil(async () => !(await hasUnloadConfirmation(page)));
  });

  test("import from a zip and a URL, and list the omitted files", async (context) => {
    const page = await openSection(context, margay, "skills/import");
    const zip = zipSync({
      "pdf/SKILL.md": strToU8("---\nname: pdf\ndescription: Fills in forms\n---\nRead forms.md."),
      "pdf/references/forms.md": strToU8("Forms"),
      "pdf/scripts/fill.py": strToU8("print(1)"),
      "pdf/assets/logo.png": new Uint8Array([0x89, 0xff]),
    });
    await page.locator("input[type=file]").setInputFiles([
      { name: "pdf.zip", mimeType: "application/zip", buffer: Buffer.from(zip) },
      { name: "broken.json", mimeType: "application/json", buffer: Buffer.from("{") },
    ]);
    for (const expectedWarning of [
      "fill.py was left out",
      "logo.png was left out",
      "broken.json: This is not valid JSON",
    ]) {
      await page.getByText(expectedWarning).waitFor();
    }
    await checkPage(page, "skills-import");
    await getButton(page, "Import 1").click();
    await getLink(page, "Import").click();
    assert.deepEqual((await getSkill("pdf")).referenceNames, ["forms.md"]);

    const createTextResponse = (body) => ({ headers: { "content-type": "text/plain" }, body });
    const urlInput = page.getByLabel("Or an address");
    await urlInput.fill(margay.site.url("/missing.md"));
    await urlInput.press("Enter");
    await page.getByRole("alert").getByText("the server answered 404").waitFor();
    await urlInput.fill(
      margay.site.route("/pdf.zip", { headers: { "content-type": "application/zip" }, body: Buffer.from(zip) }),
    );
    await urlInput.press("Enter");
    await page.getByText("fill.py was left out").waitFor();
    margay.site.route("/cat/references/api.md", createTextResponse("The API"));
    await urlInput.fill(
      margay.site.route("/cat/SKILL.cat.md", createTextResponse("---\nname: cat\nreferences: [api.md]\n---\nPurr.")),
    );
    await urlInput.press("Enter");
    await page.getByLabel("Who can use it").selectOption({ label: "Only you" });
    await getButton(page, "Import 1").click();
    await getLink(page, "/cat").waitFor();
    const { scope, references } = (await getSkill("cat")).draft;
    assert.deepEqual([scope, references], ["personal", [{ name: "api.md", content: "The API" }]]);
  });

  test("create a workspace with roles, and add a skill to it", async (context) => {
    const [readerScript, writerScript] = [await installScript("Reader"), await installScript("Writer")];
    const page = await openSection(context, margay, "workspaces");
    await page.getByText("No workspaces yet").waitFor();
    await checkPage(page, "workspaces-empty");
    await getLink(page, "New workspace").click();
    await page.getByRole("group", { name: "Reader" }).getByText("Viewer").click();
    await page.getByRole("group", { name: "Writer" }).getByText("Editor").click();
    await getButton(page, "Save").click();
    await page.getByRole("alert").getByText("Give the workspace a name").waitFor();
    await page.getByLabel("Name").fill("Research");
    await checkPage(page, "workspaces-form");
    const removedScript = await installScript("Gone");
    await page.getByRole("group", { name: "Gone" }).getByText("Viewer").click();
    await margay.call("scripts.remove", { id: removedScript.id });
    await page.getByRole("group", { name: "Gone" }).waitFor({ state: "detached" });
    await getButton(page, "Save").click();
    await page.getByText("Writer (editor)").waitFor();
    await checkPage(page, "workspaces-list");
    const [{ members }] = await margay.call("workspaces.list");
    assert.deepEqual(members, { [readerScript.id]: "viewer", [writerScript.id]: "editor" });

    await getLink(page, "Skills").click();
    await getLink(page, "New skill").click();
    await page.getByLabel("Slug").fill("cite");
    await page.getByRole("textbox", { name: "Template" }).fill("Cite {{pageUrl}}");
    await page.getByLabel("Who can use it").selectOption({ label: "Workspace: Research" });
    await getButton(page, "Save").click();
    await page.getByRole("tab", { name: "Workspaces and scripts (1)" }).click();
    await page.getByRole("tabpanel").getByText("Workspace: Research").waitFor();
    const resolveSlug = async (as) => (await margay.call("skills.checkInput", { text: "/cite" }, { as })).slug;
    assert.deepEqual([await resolveSlug(readerScript.id), await resolveSlug()], ["cite", null]);
  });

  test("preview a masking pattern before saving it, then find the change in the event log", async (context) => {
    const trustedScript = await installScript("Trusted");
    const page = await openSection(context, margay, "masking");
    await page.getByText("All input").click();
    await page.getByLabel("Email addresses").uncheck();
    await page.getByLabel("Trusted").check();
    await getButton(page, "Add a pattern").click();
    await page.getByLabel("Your own patterns: name 1").fill("Staff");
    await page.getByLabel("Your own patterns: value 1").fill("EMP-(");
    await getButton(page, "Save").click();
    await page.getByRole("alert").getByText('The pattern "Staff" cannot be used').waitFor();
    await page.getByLabel("Your own patterns: value 1").fill(String.raw`EMP-\d+`);
    await page.getByLabel("Your text").fill("EMP-7 a@example.com 4111111111111111");
    const previewOutput = page.getByLabel("What the model gets");
    await waitUntil(async () => (await previewOutput.inputValue()) === "[STAFF_1] a@example.com [CARD_1]");
    await checkPage(page, "masking");
    await getButton(page, "Save").click();
    await page.getByText("Masking settings saved").waitFor();
    assert.deepEqual(await margay.call("masking.get"), {
      coverage: "allInput",
      exemptScripts: [trustedScript.id],
      rules: { disabled: ["email"], patterns: [{ name: "Staff", regex: String.raw`EMP-\d+` }] },
    });

    await getLink(page, "Event log").click();
    await page.getByText("Changed the masking settings").waitFor();
    await checkPage(page, "event-log");
    await page.getByLabel("Search the log").fill("masking");
    await waitUntil(
      async () => (await page.getByRole("region", { name: "Event log" }).getByRole("listitem").count()) === 1,
    );
  });
});
