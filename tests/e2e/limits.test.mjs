// Boundary tests: input at a limit succeeds, and input just above it is rejected with an error that names the limit,
// and changes nothing. tests/native/limits.rs covers more limits. backup.test.mjs covers the 1 GB backup limit, and the
// benchmark restores a backup just below it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sendRequest } from "../../extension/launcher/management-client.mjs";
import { MEMORY_LIMIT_FLAGS } from "./support/chromium.mjs";
import { createUserscript, suite } from "./support/index.mjs";

const MB = 2 ** 20;
const TEST_OPTIONS = { timeout: 120_000 };
const meta = ["@grant CAT.agent.conversation", "@grant CAT.agent.opfs", "@grant CAT.agent.skills"];

function assertLimitError(error, limitPattern, errorCode = "invalid_argument") {
  assert.equal(error?.errorCode, errorCode, error?.message);
  assert.match(error.message, limitPattern);
}

suite("limits", { args: MEMORY_LIMIT_FLAGS }, (margay) => {
  const runWithGrants = (fn, args, options) =>
    margay.run(fn, args, { meta, timeoutMs: TEST_OPTIONS.timeout, ...options });
  const getLastMessageContent = (index) => margay.model.requests.at(index).body.messages.at(-1).content;

  test("the browser's memory limits are in effect", async () => {
    const worker = margay.browser.context.serviceWorkers().at(-1);
    await assert.rejects(
      worker.evaluate(() => new WebAssembly.Memory({ initial: 769 * 16 })),
      /RangeError/,
    );
    const page = await margay.openPage("offscreen.html");
    assert.ok((await page.evaluate(() => performance.memory.jsHeapSizeLimit)) < 768 * MB);
    await page.close();
  });

  test("a message is limited to 8 MB of UTF-8 text", TEST_OPTIONS, async () => {
    margay.model.setDefaultReply("ok");
    const { errors, lengths } = await runWithGrants(async (byteCount, { captureError }) => {
      const conversation = await CAT.agent.conversation.create();
      const [text, halfSizeBlock] = ["é".repeat(byteCount / 2), { type: "text", text: "x".repeat(byteCount / 2 + 1) }];
      const errors = [];
      for (const oversizedContent of [`${text}x`, [halfSizeBlock, halfSizeBlock], "x".repeat(20 * byteCount)])
        errors.push(await captureError(conversation.chat(oversizedContent)));
      await conversation.chat(text);
      return { errors, lengths: (await conversation.getMessages()).map(({ content }) => content.length) };
    }, 8 * MB);
    for (const error of errors) assertLimitError(error, /8 MB/);
    assert.deepEqual(
      [lengths, margay.model.requests.length, getLastMessageContent(0).length],
      [[4 * MB, 2], 1, 4 * MB],
    );
  });

  for (const ephemeral of [false, true]) {
    test(
      `8 MB of JSON-escaped text is read back from ${ephemeral ? "the page" : "the disk"}`,
      TEST_OPTIONS,
      async () => {
        margay.model.setDefaultReply("ok");
        const writeAndReadMessage = async ({ ephemeral, bytes: byteCount }, { callTest }) => {
          const conversation = await CAT.agent.conversation.create({ ephemeral });
          const text = '\u0001\u0002\u0003"'.repeat(byteCount / 4);
          await conversation.chat(text);
          await callTest();
          return (await conversation.getMessages())[0].content === text;
        };
        assert.equal(
          await runWithGrants(
            writeAndReadMessage,
            { ephemeral, bytes: 8 * MB },
            { onScriptCall: () => margay.killWorker() },
          ),
          true,
        );
        assert.deepEqual([margay.model.requests.length, getLastMessageContent(0).length], [1, 8 * MB]);
      },
    );
  }

  test("an attachment is limited to 32 MB", TEST_OPTIONS, async () => {
    margay.model.setDefaultReply("ok");
    const { errors, files, size } = await runWithGrants(async (byteCount, { captureError }) => {
      const conversation = await CAT.agent.conversation.create();
      const errors = [
        await captureError(conversation.upload(new Uint8Array(byteCount + 1))),
        await captureError(conversation.upload("x".repeat(byteCount + 1))),
      ];
      const image = await conversation.upload(new Blob([new Uint8Array(byteCount)], { type: "image/png" }));
      await conversation.chat([image]);
      const { data } = await CAT.agent.opfs.readAttachment(image.attachmentId);
      return { errors, files: (await CAT.agent.opfs.list("uploads")).length, size: data.size };
    }, 32 * MB);
    for (const error of errors) assertLimitError(error, /32 MB/);
    assert.deepEqual([files, size], [1, 32 * MB]);
  });

  test("a stream event is limited to 32 MB", TEST_OPTIONS, async () => {
    const createEventReply = (byteCount) => {
      const event = JSON.stringify({ choices: [{ delta: { content: "ok" }, finish_reason: "stop" }] });
      return { raw: `data: ${event.slice(0, -1).padEnd(byteCount - 1)}}\n\ndata: [DONE]\n\n` };
    };
    margay.model.reply(createEventReply(32 * MB), createEventReply(32 * MB + 1));
    const [content, error] = await runWithGrants(async (_, { captureError }) => {
      const conversation = await CAT.agent.conversation.create();
      return [(await conversation.chat("at")).content, await captureError(conversation.chat("over"))];
    });
    assertLimitError(error, /32 MB/, "api_error");
    assert.deepEqual([content, margay.model.requests.length], ["ok", 2]);
  });

  test("a skill template is limited to 50,000 characters", TEST_OPTIONS, async () => {
    const { error, kept: isTemplateUnchanged } = await runWithGrants(async (_, { captureError }) => {
      const template = "😀".repeat(50_000);
      await CAT.agent.skills.create({ slug: "long", template });
      const error = await captureError(CAT.agent.skills.update("long", { template: `${template}x` }));
      return { error, kept: (await CAT.agent.skills.test("long")).compiled === template };
    });
    assertLimitError(error, /50,?000/);
    assert.equal(isTemplateUnchanged, true);
  });

  test("a tool result is truncated to 100 KB for the model, and stored in full", TEST_OPTIONS, async () => {
    const sizes = [100 * 1024, 100 * 1024 + 1, 9 * MB];
    for (const byteCount of sizes)
      margay.model.reply({ toolCalls: [{ name: "read", arguments: { bytes: byteCount } }] }, "ok");
    const storedLengths = await runWithGrants(async (sizes) => {
      const tools = [{ name: "read", handler: ({ bytes: byteCount }) => "x".repeat(byteCount) }];
      const storedLengths = [];
      for (const _ of sizes) {
        const conversation = await CAT.agent.conversation.create({ tools });
        await conversation.chat("go");
        storedLengths.push((await conversation.getMessages())[2].content.length);
      }
      return storedLengths;
    }, sizes);
    assert.deepEqual(storedLengths, sizes);
    const [completeResult, ...truncatedResults] = [1, 3, 5].map(getLastMessageContent);
    assert.equal(completeResult.length, sizes[0]);
    for (const text of truncatedResults) assert.match(text, /^x{102400}\n\[Cut: .* bytes\.\]$/);
  });

  test("JSON is limited to 100 nesting levels", TEST_OPTIONS, async () => {
    const createNestedJson = (depth) => `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`;
    const toolCalls = [100, 101, 100_000].map((depth) => ({ name: "echo", arguments: createNestedJson(depth) }));
    margay.model.reply({ toolCalls }, "ok", createNestedJson(100), createNestedJson(101));
    const { schemaErrors, calls, data, dataError } = await runWithGrants(async (_, { captureError }) => {
      const createSchema = (depth) => ({
        type: "object",
        examples: JSON.parse("[".repeat(depth - 1) + "]".repeat(depth - 1)),
      });
      const createEchoOptions = (depth) => ({
        tools: [{ name: "echo", parameters: createSchema(depth), handler: (args) => args }],
      });
      const conversation = await CAT.agent.conversation.create();
      const schemaErrors = [];
      for (const depth of [101, 200, 100_000]) {
        schemaErrors.push(await captureError(conversation.chat("over", createEchoOptions(depth))));
        schemaErrors.push(await captureError(conversation.chat("over", { responseSchema: createSchema(depth) })));
      }
      const calls = (await conversation.chat("go", createEchoOptions(100))).toolCalls.map(({ status, result }) => ({
        status,
        result,
      }));
      const requestStructuredReply = async () =>
        (await CAT.agent.conversation.create()).chat("go", { responseSchema: createSchema(100) });
      return {
        schemaErrors,
        calls,
        data: (await requestStructuredReply()).data,
        dataError: await captureError(requestStructuredReply()),
      };
    });
    for (const error of schemaErrors) assertLimitError(error, /100 levels/);
    assert.deepEqual(
      [calls[0], JSON.stringify(data)],
      [{ status: "completed", result: createNestedJson(100) }, createNestedJson(100)],
    );
    for (const { status, result } of calls.slice(1)) assert.match(`${status} ${result}`, /^error .*100 levels/);
    assertLimitError(dataError, /100 levels/, "api_error");
    assert.equal(margay.model.requests.length, 4);
  });

  test("a script is limited to 5 million tokens a day, across worker restarts", TEST_OPTIONS, async () => {
    margay.model.reply(
      { text: "ok", usage: { input: 4_999_999, output: 0 } },
      { text: "ok", usage: { input: 1, output: 0 } },
    );
    const exhaustBudget = async (_, { callTest, captureError }) => {
      const runTurn = async () => captureError((await CAT.agent.conversation.create({ ephemeral: true })).chat("go"));
      return [await runTurn(), await runTurn(), await runTurn(), await callTest().then(runTurn)];
    };
    const [firstError, secondError, ...budgetErrors] = await runWithGrants(exhaustBudget, null, {
      onScriptCall: () => margay.killWorker(),
    });
    for (const error of budgetErrors) assertLimitError(error, /5,?000,?000 tokens a day/, "budget_exceeded");
    assert.deepEqual([firstError, secondError, margay.model.requests.length], [null, null, 2]);
  });

  test("a request body is limited to 32 MB", TEST_OPTIONS, async () => {
    const url = margay.site.route("/upload", ({ text }) => ({ body: `${text.length}` }));
    const postBodies = async ({ url, bytes: byteCount }) => {
      const sendPost = (byteCount) => GM.xmlHttpRequest({ url, method: "POST", data: "x".repeat(byteCount) });
      return [await sendPost(byteCount + 1).catch(({ error }) => error), (await sendPost(byteCount)).responseText];
    };
    const [error, receivedLength] = await runWithGrants(
      postBodies,
      { url, bytes: 32 * MB },
      { meta: ["@grant GM.xmlHttpRequest"] },
    );
    assert.match(error, /32 MB/);
    assert.equal(receivedLength, `${32 * MB}`);
  });

  test("a script is limited to 32 MB", TEST_OPTIONS, async () => {
    const page = await margay.openPage("manage.html");
    const installScript = (byteCount, title) => {
      const source = createUserscript(["@name large", "@match *://*/large"], `document.title = "${title}";\n// PAD`);
      // The source is padded in the page, since the DevTools protocol transfers 32 MB slowly.
      const paddingCode = `.replace("PAD", "x".repeat(${byteCount - source.length + "PAD".length}))`;
      const evaluatePadded = (pageFunction, request) =>
        page.evaluate(`(${pageFunction})(${JSON.stringify(request)}${paddingCode})`);
      return sendRequest({ evaluate: evaluatePadded }, "scripts.install", { source });
    };
    const { id } = await installScript(32 * MB, "at");
    assertLimitError(await installScript(32 * MB + 1, "over").catch((error) => error), /32 MB/);
    const tab = await margay.browser.open(margay.site.servePage("/large"));
    await tab.waitForFunction(() => document.title === "at");
    await Promise.all([tab.close(), page.close(), margay.call("scripts.remove", { id })]);
  });

  test("a script and its dependencies are limited to 32 MB in total", TEST_OPTIONS, async () => {
    const installScript = (byteCount, title) => {
      const [dependencyPath, resourcePath] = ["js", "txt"].map((extension) => `/${title}.${extension}`);
      const dependencyLines = [
        `@require ${margay.site.url(dependencyPath)}`,
        `@resource data ${margay.site.url(resourcePath)}`,
      ];
      const source = createUserscript(["@name sum", "@match *://*/sum", ...dependencyLines], "document.title = title;");
      margay.site.route(resourcePath, { body: "x".repeat(MB) });
      margay.site.route(dependencyPath, {
        body: `var title = "${title}"; //`.padEnd(byteCount - MB - source.length, "x"),
      });
      return margay.install(source);
    };
    await installScript(32 * MB, "at");
    assertLimitError(await installScript(32 * MB + 1, "over").catch((error) => error), /32 MB/);
    const tab = await margay.browser.open(margay.site.servePage("/sum"));
    await tab.waitForFunction(() => document.title === "at");
  });
});
