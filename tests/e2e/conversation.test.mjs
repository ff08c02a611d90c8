import assert from "node:assert/strict";
import { test } from "node:test";
import { API_KEY, BOTH_BROWSERS, createLatch, STALL, suite, waitUntil } from "./support/index.mjs";

const API_FORMATS = ["openai", "anthropic", "responses", "gemini"];
const PIXEL_PNG_BASE64 =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const FILE_GRANT_OPTIONS = { meta: ["@grant CAT.agent.conversation", "@grant CAT.agent.opfs"] };
const joinDeltas = (chunks, type, field) =>
  chunks.flatMap((chunk) => (chunk.type === type ? chunk[field] : [])).join("");

suite("conversations", {
  ...BOTH_BROWSERS,
  models: API_FORMATS.map((apiFormat) => ({ wire: apiFormat })),
}, (margay) => {
  for (const apiFormat of API_FORMATS) {
    test(`a turn with thinking and a tool call streams in the ${apiFormat} API format`, async () => {
      margay.model.reply(
        {
          thinking: ["pl", "an"],
          toolCalls: [{ name: "weather", arguments: ['{"city":', '"北京"}'] }],
          sliceBytes: 61,
        },
        { text: ["Sunny ", "😀"], usage: { input: 30, output: 7 } },
      );
      const { chunks, messages, title } = await margay.run(async (model, { collectChunks }) => {
        const parameters = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
        const tools = [{ name: "weather", description: "", parameters, handler: ({ city }) => ({ sunny: city }) }];
        const conversation = await CAT.agent.conversation.create({ model, tools, system: "BE-TERSE" });
        const chunks = await collectChunks(conversation.chatStream("Weather?"));
        return { chunks, messages: await conversation.getMessages(), title: conversation.title };
      }, apiFormat);
      assert.equal(joinDeltas(chunks, "thinking_delta", "thinking"), "plan");
      assert.equal(joinDeltas(chunks, "content_delta", "content"), "Sunny 😀");
      const statuses = chunks.filter(({ type }) => type === "tool_call").map(({ toolCall }) => toolCall.status);
      assert.deepEqual(statuses, ["pending", "running", "completed"]);
      const { type, usage, stopReason } = chunks.at(-1);
      assert.deepEqual([type, usage, stopReason], ["done", { inputTokens: 40, outputTokens: 12 }, "stop"]);
      assert.equal(messages[1].toolCalls[0].result, '{"sunny":"北京"}');
      assert.equal(title, "Weather?");
      assert.match(margay.model.requests[1].text, /BE-TERSE.*sunny|sunny.*BE-TERSE/s);
      assert.ok(!JSON.stringify([chunks, messages]).includes(API_KEY));
    });

    test(`an upload and a response schema work in the ${apiFormat} API format`, async () => {
      margay.model.reply('{"colour":"red"}');
      const data = await margay.run(
        async ({ model, png }) => {
          const conversation = await CAT.agent.conversation.create({ model });
          const bytes = [...atob(png)].map((character) => character.charCodeAt(0));
          const image = await conversation.upload(new File([new Uint8Array(bytes)], "dot.png"));
          const responseSchema = { type: "object", properties: { colour: { enum: ["red"] } }, required: ["colour"] };
          return (await conversation.chat([{ type: "text", text: "Which colour?" }, image], { responseSchema })).data;
        },
        { model: apiFormat, png: PIXEL_PNG_BASE64 },
      );
      assert.deepEqual(data, { colour: "red" });
      assert.ok(
        margay.model.requests[0].text.includes(PIXEL_PNG_BASE64) && margay.model.requests[0].text.includes("colour"),
      );
    });
  }

  test("image, file and audio blocks are read from uploads/ and sent to the model", async () => {
    margay.model.reply("seen");
    await margay.run(
      async (png) => {
        const files = {
          image: `data:image/png;base64,${png}`,
          file: "FILE-TEXT",
          audio: new Blob(["RIFF\0\0\0\0WAVE"]),
        };
        const mimeTypes = { image: "image/png", file: "text/plain", audio: "audio/wav" };
        const blocks = [];
        for (const [type, content] of Object.entries(files)) {
          await CAT.agent.opfs.write(`uploads/${type}`, content);
          blocks.push({ type, attachmentId: type, mimeType: mimeTypes[type], name: type });
        }
        await (await CAT.agent.conversation.create()).chat(blocks);
      },
      PIXEL_PNG_BASE64,
      FILE_GRANT_OPTIONS,
    );
    for (const expectedContent of [PIXEL_PNG_BASE64, "FILE-TEXT", btoa("RIFF\0\0\0\0WAVE")])
      assert.ok(margay.model.requests[0].text.includes(expectedContent), expectedContent);
  });

  test("files that a tool returns are stored and arrive as content blocks", async () => {
    margay.model.reply({ toolCalls: [{ name: "draw" }] }, "drawn");
    const text = await margay.run(
      async (_, { collectChunks }) => {
        const handler = () => ({ content: "made", attachments: [{ name: "a.txt", data: new Blob(["ART"]) }] });
        const conversation = await CAT.agent.conversation.create({ tools: [{ name: "draw", handler }] });
        const { block } = (await collectChunks(conversation.chatStream("go"))).find(
          ({ type }) => type === "content_block",
        );
        return [block.mimeType, await (await CAT.agent.opfs.readAttachment(block.attachmentId)).data.text()];
      },
      null,
      FILE_GRANT_OPTIONS,
    );
    assert.deepEqual(text, ["text/plain", "ART"]);
  });

  test("a command handler can use its conversation, and literal text is not parsed as a command", async () => {
    margay.model.setDefaultReply("ok");
    const result = await margay.run(async (_, { collectChunks }) => {
      const commands = { "/ask": async (args, conversation) => `${(await conversation.chat(args)).content}!` };
      const conversation = await CAT.agent.conversation.create({ commands });
      const [doneChunk] = await collectChunks(conversation.chatStream("/ask\u3000inner"));
      await conversation.chat("/new", { literal: true });
      return [doneChunk.content, doneChunk.command, (await conversation.getMessages()).map(({ content }) => content)];
    });
    assert.deepEqual(result, ["ok!", true, ["inner", "ok", "/new", "ok"]]);
  });

  test("conversations can be listed, regenerated, forked, renamed and deleted", async () => {
    margay.model.reply("first", "second", "in the fork");
    const result = await margay.run(async () => {
      const getMessageTexts = async (conversation) => (await conversation.getMessages()).map(({ content }) => content);
      const conversation = await CAT.agent.conversation.create({ title: "Mine" });
      const { messageId } = await conversation.chat("q");
      await conversation.regenerate({ model: "gemini" });
      const fork = await conversation.fork(messageId);
      await fork.update({ title: "Fork" });
      await fork.chat("more");
      const stateBeforeDelete = [
        await getMessageTexts(conversation),
        await getMessageTexts(fork),
        conversation.modelId,
      ];
      await conversation.delete();
      const titles = (await CAT.agent.conversation.list()).map(({ title }) => title);
      return [...stateBeforeDelete, titles, await CAT.agent.conversation.get(conversation.id)];
    });
    assert.deepEqual(result, [["q", "second"], ["q", "first", "more", "in the fork"], "gemini", ["Fork"], null]);
  });

  test("an AbortSignal cancels the request, and stop() aborts a running handler", async () => {
    margay.model.reply({ text: ["part", STALL] }, { toolCalls: [{ name: "wait" }] });
    const result = await margay.run(async (_, { captureError }) => {
      const conversation = await CAT.agent.conversation.create();
      const controller = new AbortController();
      let lastChunk;
      for await (lastChunk of await conversation.chatStream("one", { signal: controller.signal })) controller.abort();
      let handlerSignal;
      const handler = (_, signal) => {
        handlerSignal = signal;
        conversation.stop();
        return new Promise(() => {});
      };
      const stopError = await captureError(conversation.chat("two", { tools: [{ name: "wait", handler }] }));
      return [
        lastChunk.errorCode,
        stopError.errorCode,
        handlerSignal.aborted,
        (await conversation.getMessages())[1].content,
      ];
    });
    assert.deepEqual(result, ["cancelled", "cancelled", true, "part"]);
    await waitUntil(() => margay.model.requests[0].aborted);
  });

  test("parallel tools run concurrently, and a slow tool times out", async () => {
    margay.model.reply({ toolCalls: [{ name: "meet" }, { name: "meet" }] }, { toolCalls: [{ name: "slow" }] });
    const result = await margay.run(async (_, { captureError }) => {
      const pendingResolvers = [];
      const waitAtBarrier = () =>
        new Promise(
          (resolve) => pendingResolvers.push(resolve) === 2 && pendingResolvers.map((release) => release("met")),
        );
      const tools = [
        { name: "meet", handler: waitAtBarrier, parallel: true },
        { name: "slow", handler: () => new Promise(() => {}), timeoutMs: 50 },
      ];
      return (await captureError((await CAT.agent.conversation.create({ tools })).chat("go"))).errorCode;
    });
    assert.equal(result, "tool_timeout");
    assert.equal(margay.model.requests[1].text.split('"met"').length, 3);
  });

  test("a background turn continues after its page closes, and attach() resumes its stream", async () => {
    const streamAttached = createLatch();
    margay.model.reply({ text: ["Before ", streamAttached, "after"] });
    const startBackgroundTurn = async () => {
      const conversation = await CAT.agent.conversation.create({ id: "bg", background: true });
      for await (const _ of await conversation.chatStream("go")) break;
    };
    const attachToTurn = async (_, { collectChunks, callTest }) => {
      const stream = await (await CAT.agent.conversation.get("bg")).attach();
      const { value: syncChunk } = await stream.next();
      await callTest();
      return [syncChunk, ...(await collectChunks(stream))];
    };
    const script = await margay.installTestScript(undefined, startBackgroundTurn, attachToTurn);
    await script.run(startBackgroundTurn);
    const [syncChunk, deltaChunk, doneChunk] = await script.run(attachToTurn, null, {
      onScriptCall: streamAttached.open,
    });
    assert.deepEqual([syncChunk.status, syncChunk.streamingMessage.content], ["running", "Before "]);
    assert.deepEqual([deltaChunk.content, doneChunk.type], ["after", "done"]);
  });

  test("an invalid argument rejects with an Error that names the argument", async () => {
    const errors = await margay.run(async (_, { captureError, collectChunks }) => {
      const { create, get } = CAT.agent.conversation;
      const conversation = await create();
      const circularObject = {};
      circularObject.self = circularObject;
      const calls = {
        options: create("model"),
        system: create({ system: 7 }),
        handler: create({ tools: [{ name: "t" }] }),
        "/": create({ commands: { export() {} } }),
        id: get(7),
        content: conversation.chat({ text: "hi" }),
        signal: conversation.chat("hi", { signal: true }),
        JSON: conversation.chat("hi", { responseSchema: circularObject }),
        Blob: conversation.upload(7),
      };
      const failures = Object.entries(calls).map(async ([expectedWord, call]) => ({
        word: expectedWord,
        ...(await captureError(call)),
      }));
      const [chunk, ...extraChunks] = await collectChunks(conversation.chatStream());
      return [
        ...(await Promise.all(failures)),
        { word: "empty", message: chunk.error + extraChunks, ...chunk, name: "Error" },
      ];
    });
    for (const { word: expectedWord, name, message, errorCode } of errors) {
      assert.deepEqual([name, errorCode], ["Error", "invalid_argument"], expectedWord);
      assert.ok(message.includes(expectedWord), message);
    }
    assert.equal(margay.model.requests.length, 0);
  });

  test("CAT.agent.model lists the models without their keys", async () => {
    const result = await margay.run(
      async () => {
        const { list, get, getDefault, getSummary } = CAT.agent.model;
        const apis = Object.keys(CAT.agent);
        return { apis, all: await list(), none: await get("x"), id: await getDefault(), text: await getSummary() };
      },
      null,
      { meta: ["@grant CAT.agent.model"] },
    );
    assert.deepEqual([result.apis, result.none, result.id], [["model"], null, "openai"]);
    assert.deepEqual(
      result.all.map(({ provider }) => provider),
      API_FORMATS,
    );
    assert.ok(result.text.includes("gemini") && !JSON.stringify(result).includes(API_KEY));
  });

  test("a script's daily budget is enforced", async () => {
    margay.model.setDefaultReply("ok");
    const chatTwice = async (_, { captureError }) => {
      const conversation = await CAT.agent.conversation.create();
      return [await captureError(conversation.chat("one")), (await captureError(conversation.chat("two")))?.errorCode];
    };
    const script = await margay.installTestScript(undefined, chatTwice);
    await margay.call("usage.setBudget", { script: script.id, tokens: 15 });
    assert.deepEqual(await script.run(chatTwice), [null, "budget_exceeded"]);
  });
});
