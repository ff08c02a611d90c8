import assert from "node:assert/strict";
import { test } from "node:test";
import { BOTH_BROWSERS, createLatch, STALL, sleep, suite, waitUntil } from "./support/index.mjs";

const getMessageTexts = (messages) => messages.map(({ content }) => content);

suite("when the worker is stopped", BOTH_BROWSERS, (margay) => {
  const onScriptCall = () => margay.killWorker();

  for (const ephemeral of [false, true]) {
    const kind = ephemeral ? "an ephemeral" : "a stored";

    test(`${kind} turn that is waiting for a tool resumes, and the tool runs once`, async () => {
      margay.model.reply({ toolCalls: [{ name: "buy" }] }, "bought");
      const result = await margay.run(
        async (ephemeral, { callTest }) => {
          let runCount = 0;
          const handler = async () => [++runCount, await callTest(), "RECEIPT"].at(-1);
          const conversation = await CAT.agent.conversation.create({ ephemeral, tools: [{ name: "buy", handler }] });
          await conversation.chat("go");
          return { runs: runCount, messages: await conversation.getMessages() };
        },
        ephemeral,
        { onScriptCall },
      );
      assert.deepEqual([result.runs, getMessageTexts(result.messages)], [1, ["go", "", "RECEIPT", "bought"]]);
    });

    test(`${kind} turn is retried before the first response byte, and is interrupted after it`, async () => {
      margay.model.reply({ before: [() => margay.killWorker(), STALL] }, { text: ["half", STALL] }, "next");
      const { last: lastChunk, messages } = await margay.run(
        async (ephemeral, { callTest }) => {
          const conversation = await CAT.agent.conversation.create({ ephemeral });
          let lastChunk;
          for await (lastChunk of await conversation.chatStream("go"))
            if (lastChunk.type === "content_delta") await callTest();
          await conversation.chat("again");
          return { last: lastChunk, messages: await conversation.getMessages() };
        },
        ephemeral,
        { onScriptCall },
      );
      assert.deepEqual([lastChunk.errorCode, messages[1].errorCode], ["interrupted", "interrupted"]);
      assert.deepEqual(getMessageTexts(messages), ["go", "half", "again", "next"]);
    });
  }
});

suite("a slow model", BOTH_BROWSERS, (margay, browser) => {
  test("does not time out at 30 seconds, and the idle worker stops afterwards", { timeout: 150_000 }, async () => {
    margay.model.reply({ before: [36_000], text: "late" });
    const runTurn = async () => (await (await CAT.agent.conversation.create()).chat("go")).content;
    const script = await margay.installTestScript(undefined, runTurn);
    if (browser === "chromium") await margay.detach();
    const { result } = await script.start(runTurn, null, { timeoutMs: 60_000 });
    assert.equal(await result, "late");
    assert.equal(margay.model.requests.length, 1);
    if (browser !== "chromium") return;
    await sleep(25_000);
    await waitUntil(async () => !(await margay.browser.isWorkerRunning()), { timeoutMs: 40_000 });
  });
});

suite("faults inside the worker", (margay) => {
  const evaluateInWorker = (workerFunction) => margay.browser.context.serviceWorkers().at(-1).evaluate(workerFunction);

  test("a stream receives the text that the worker stored after its port stopped delivering messages", async () => {
    await evaluateInWorker(() =>
      chrome.runtime.onUserScriptConnect.addListener((port) => Object.assign(self, { port })),
    );
    const portMuted = createLatch();
    margay.model.reply({ text: ["heard, ", portMuted, "missed"] });
    const readStream = async (_, { callTest }) => {
      const receivedChunks = [];
      for await (const chunk of await (await CAT.agent.conversation.create({ id: "deaf" })).chatStream("go")) {
        if (receivedChunks.push(chunk.content ?? chunk.type) === 1) await callTest();
      }
      return receivedChunks;
    };
    const script = await margay.installTestScript(undefined, readStream);
    const onScriptCall = async () => {
      await evaluateInWorker(() => Object.assign(self.port, { postMessage: (text) => (self.lost += text) }) && null);
      portMuted.open();
      await waitUntil(() => evaluateInWorker(() => self.lost?.includes('"result"')));
      await margay.killWorker();
    };
    assert.deepEqual(await script.run(readStream, null, { onScriptCall }), ["heard, ", "missed", "done"]);
    // The following tests need a worker with the debugger attached.
    await margay.restart();
  });

  const failThenRecover = async (_, { callTest, captureError }) => {
    const conversation = await CAT.agent.conversation.create();
    await conversation.chat("kept");
    // This loads an on-demand WASM part, which a new core instance must load again.
    await conversation.getMessages();
    await callTest();
    const error = await captureError(conversation.chat("lost"));
    await conversation.chat("after");
    return { error, messages: await conversation.getMessages() };
  };

  test("a panic rejects the pending calls, and the next call succeeds", async () => {
    margay.model.setDefaultReply("ok");
    const breakRandomnessOnce = () => {
      crypto.getRandomValues = () => {
        delete crypto.getRandomValues;
        throw new Error("no entropy");
      };
    };
    const { error, messages } = await margay.run(failThenRecover, null, {
      onScriptCall: () => evaluateInWorker(breakRandomnessOnce),
    });
    assert.match(`${error.errorCode} ${error.message}`, /interrupted .*internal error/);
    assert.deepEqual(getMessageTexts(messages), ["kept", "ok", "after", "ok"]);
  });

  test("a WASM trap during a write commits none of its records", async () => {
    margay.model.setDefaultReply("ok");
    const trapOnFirstMessageWrite = () => {
      const { put } = IDBObjectStore.prototype;
      IDBObjectStore.prototype.put = function (value, key) {
        const request = put.call(this, value, key);
        if (!key.startsWith("message/")) return request;
        IDBObjectStore.prototype.put = put;
        const throwTrap = () => {
          throw new WebAssembly.RuntimeError("out of memory");
        };
        return Object.defineProperty(request, "onsuccess", { set: throwTrap });
      };
    };
    const { error, messages } = await margay.run(failThenRecover, null, {
      onScriptCall: () => evaluateInWorker(trapOnFirstMessageWrite),
    });
    assert.equal(error.errorCode, "interrupted");
    assert.deepEqual(getMessageTexts(messages), ["kept", "ok", "after", "ok"]);
  });

  test("a write that the browser aborts, as on a full disk, rejects with storage_error", async () => {
    margay.model.setDefaultReply("ok");
    const abortNextWrite = () => {
      const { commit } = IDBTransaction.prototype;
      IDBTransaction.prototype.commit = function () {
        IDBTransaction.prototype.commit = commit;
        this.abort();
      };
    };
    const { error, messages } = await margay.run(failThenRecover, null, {
      onScriptCall: () => evaluateInWorker(abortNextWrite),
    });
    assert.equal(error.errorCode, "storage_error");
    assert.deepEqual(getMessageTexts(messages), ["kept", "ok", "after", "ok"]);
  });
});
