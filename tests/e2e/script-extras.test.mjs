// Tests images in tool results, tools that survive a navigation, `extractText` and `@skill`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { API_FORMATS } from "./support/api-formats.mjs";
import { createPdf } from "./support/documents.mjs";
import { BOTH_BROWSERS, createUserscript, suite } from "./support/index.mjs";
import { MCP_TOKEN, PIXEL_PNG_BASE64, startMcpServer } from "./support/mcp.mjs";
import { checkPage, openPage } from "./support/pages.mjs";
import { respondToPrompt } from "./support/prompts.mjs";
import { queueToolCalls } from "./support/tools.mjs";

const PIXEL_URL = `data:image/png;base64,${PIXEL_PNG_BASE64}`;
/** For each API format, the JSON of an image part with the pixel. */
const IMAGE_PARTS = {
  openai: `"image_url":{"url":"${PIXEL_URL}"`,
  responses: `"image_url":"${PIXEL_URL}"`,
  anthropic: `"media_type":"image/png","data":"${PIXEL_PNG_BASE64}"`,
  gemini: `"mimeType":"image/png","data":"${PIXEL_PNG_BASE64}"`,
};
const countImages = ({ wire, text }) => text.split(IMAGE_PARTS[wire]).length - 1;

const modelConfigs = Object.keys(API_FORMATS).map((wire) => ({ wire }));

suite("script extras", { ...BOTH_BROWSERS, models: modelConfigs }, (margay, browser) => {
  // Only navigation differs between the browsers, in how the back/forward cache treats ports.
  const chromiumOnly = { skip: browser !== "chromium" };

  test("an image from a script's tool reaches the model in every API format", chromiumOnly, async () => {
    async function runTurns({ models, dataUrl }) {
      const bytes = Uint8Array.fromBase64(dataUrl.split(",")[1]);
      const tools = [
        { name: "blob", handler: () => new Blob([bytes], { type: "image/png" }) },
        { name: "bytes", handler: () => ({ content: "A pixel", attachments: [{ data: bytes }] }) },
        { name: "screenshot", handler: () => ({ dataUrl }) },
      ];
      for (const model of models)
        for (const ephemeral of [false, true])
          await (await CAT.agent.conversation.create({ model, ephemeral, tools })).chat("Look");
    }
    const toolCalls = ["blob", "bytes", "screenshot"].map((name) => ({ name }));
    margay.model.setDefaultReply(() => (margay.model.requests.length % 2 ? { toolCalls } : "A pixel"));
    await margay.run(runTurns, { models: Object.keys(API_FORMATS), dataUrl: PIXEL_URL });
    assert.deepEqual(
      margay.model.requests.map((request) => [request.wire, countImages(request)]),
      Object.keys(API_FORMATS).flatMap((wire) => [0, 3, 0, 3].map((imageCount) => [wire, imageCount])),
    );
  });

  test("an image from an MCP or built-in tool reaches the model in every API format", chromiumOnly, async (context) => {
    const mcpServer = await startMcpServer();
    const { id } = await margay.call("mcp.add", { name: "Docs", url: mcpServer.url("/json"), apiKey: MCP_TOKEN });
    context.after(() => margay.call("mcp.remove", { id }).finally(mcpServer.close));
    const url = margay.site.route("/pixel", { body: Buffer.from(PIXEL_PNG_BASE64, "base64") });
    async function runTurns({ models, dataUrl }) {
      await CAT.agent.opfs.write("pixel.png", dataUrl);
      const conversation = await CAT.agent.conversation.create();
      for (const model of models) await conversation.chat("Look", { model });
    }
    const models = Object.keys(API_FORMATS);
    queueToolCalls(margay, ["mcp_docs_draw", {}], ["opfs_read", { path: "pixel.png" }], ["web_fetch", { url }]);
    margay.model.setDefaultReply("A pixel");
    const meta = ["@grant CAT.agent.conversation", "@grant CAT.agent.opfs", "@connect 127.0.0.1"];
    const result = margay.run(runTurns, { models, dataUrl: PIXEL_URL }, { meta });
    await Promise.all([result, respondToPrompt(margay, "Allow once")]);
    assert.deepEqual(
      margay.model.requests.slice(3).map((request) => [request.wire, countImages(request)]),
      models.map((wire) => [wire, 3]),
    );
  });

  test("each next page takes over the tools of a background turn, with or without attach()", async () => {
    async function runStep(_, { callTest, collectChunks }) {
      const step = Number(new URLSearchParams(location.search).get("step") ?? 1);
      const waitForever = () => new Promise(() => {});
      async function goToNextStep() {
        await callTest(step);
        location.search = `step=${step + 1}`;
        return waitForever();
      }
      const tools = [
        { name: "next", handler: goToNextStep },
        { name: "read", handler: () => `Step ${step}` },
      ];
      const conversation = await CAT.agent.conversation.create({ id: "form", background: true, tools });
      if (step === 1) void conversation.chat("Fill in the form");
      if (step < 3) return waitForever();
      await collectChunks(conversation.attach());
      return (await conversation.getMessages()).filter(({ role }) => role === "tool").map(({ content }) => content);
    }
    queueToolCalls(margay, ["read"], ["next"], ["read"], ["next"], ["read"]);
    const navigatedSteps = [];
    const results = await margay.run(runStep, null, { onScriptCall: (step) => navigatedSteps.push(step) });
    assert.deepEqual(navigatedSteps, [1, 2]);
    assert.deepEqual(
      results.map((result) => result.match(/^Step \d$|was not run again/)?.[0]),
      ["Step 1", "was not run again", "Step 2", "was not run again", "Step 3"],
    );
  });

  test("extractText returns a document's text, or names the cause of a failure", chromiumOnly, async () => {
    async function extractTexts({ pdf, png }, { captureError }) {
      const { extractText } = CAT.agent.document;
      return [
        await extractText(new Blob([Uint8Array.fromBase64(pdf)])),
        await extractText(new File(["<h1>Menu</h1><p>Soup</p>"], "menu.html")),
        (await captureError(extractText(Uint8Array.fromBase64(png), "scan.png"))).message,
        (await captureError(extractText(undefined))).errorCode,
        (await captureError(extractText("https://files.test/report.pdf"))).message,
      ];
    }
    const files = { pdf: createPdf("Invoice", ["Total: 42"]).toString("base64"), png: PIXEL_PNG_BASE64 };
    const [pdfText, htmlText, imageError, errorCode, urlError] = await margay.run(extractTexts, files, {
      meta: ["@grant CAT.agent.document"],
    });
    assert.match(pdfText, /Total: 42/);
    assert.match(htmlText, /^#+ Menu\n\nSoup$/);
    assert.match(imageError, /"scan\.png" could not be read.+image\/png/);
    assert.equal(errorCode, "invalid_argument");
    assert.match(urlError, /"file" is a URL/);
  });

  test("the install page lists a @skill, reports its errors, and installs it", chromiumOnly, async (context) => {
    const meta = ["@name Greeter", "@match *://*/greet", "@grant CAT.agent.conversation", "@grant CAT.agent.document"];
    const greet = async () => (await CAT.agent.conversation.create()).chat("/greet Ana");
    const url = margay.site.route("/greeter.user.js", { body: createUserscript([...meta, "@skill greet.md"], greet) });
    const page = await openPage(context, margay, `install.html#${url}`);
    await page.getByRole("listitem").getByText("greet.md").waitFor();
    await page.click("button[name=install]:enabled");
    await page.getByText("greet.md could not be downloaded").waitFor();
    await checkPage(page, "install-skill");
    margay.site.route("/greet.md", { body: "Welcome $ARGUMENTS warmly." });
    await page.click("button[name=install]:enabled");
    await page.getByRole("button", { name: "Done" }).waitFor();

    margay.model.reply("Hello");
    await page.goto(margay.site.servePage("/greet"));
    assert.match((await margay.model.request(0)).text, /Welcome Ana warmly\./);
  });
});
