// Benchmark of the service worker's memory use over many turns, in Chromium.

/**
 * Returns the size of the core's WASM memory, which never shrinks. It is read from the buffer that the bindings pass to
 * `TextDecoder.decode`.
 */
async function measureWasmBytes(margay) {
  const worker = margay.browser.context.serviceWorkers().at(-1);
  await worker.evaluate(() => {
    const { decode } = TextDecoder.prototype;
    TextDecoder.prototype.decode = function (view) {
      self.wasmBytes = view.buffer.byteLength;
      return decode.call(this, view);
    };
  });
  await margay.call("models.list");
  return worker.evaluate(() => self.wasmBytes);
}

async function measureHeapBytes(margay) {
  const session = await margay.browser.context.browser().newBrowserCDPSession();
  const { targetInfos } = await session.send("Target.getTargets");
  const { targetId } = targetInfos.find(({ type }) => type === "service_worker");
  const { sessionId } = await session.send("Target.attachToTarget", { targetId, flatten: false });
  const sendCommand = (id, method) =>
    new Promise((resolve, reject) => {
      // This listener also receives CDP events, which have no id.
      session.on("Target.receivedMessageFromTarget", ({ message }) => {
        const response = JSON.parse(message);
        if (response.id === id) resolve(response.result);
      });
      session.send("Target.sendMessageToTarget", { sessionId, message: JSON.stringify({ id, method }) }).catch(reject);
    });
  await sendCommand(1, "HeapProfiler.collectGarbage");
  const { usedSize } = await sendCommand(2, "Runtime.getHeapUsage");
  await session.detach();
  return usedSize;
}

export const cases = [
  {
    name: "The worker's memory after N turns, in MB",
    sizes: [1000, 5000, 10_000],
    chromiumOnly: true,
    async run(margay, turnCount) {
      const runTurns = async (turnCount) => {
        for (let completedCount = 0; completedCount < turnCount; completedCount += 10) {
          const conversation = await CAT.agent.conversation.create({ ephemeral: completedCount % 20 === 0 });
          for (let turnIndex = 0; turnIndex < 10; turnIndex++) await conversation.chat("question ".repeat(100));
        }
      };
      await (await margay.installTestScript()).run(runTurns, turnCount, { timeoutMs: 900_000 });
      return ((await measureWasmBytes(margay)) + (await measureHeapBytes(margay))) / 2 ** 20;
    },
  },
];
