import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { createConnector } from "./support/fake-port.mjs";
import { importSource } from "./support/import-source.mjs";

const { Client } = await importSource("protocol/client.ts");
const { BlobParam } = await importSource("protocol/frames.ts");

function createClient() {
  const { connect, ports } = createConnector();
  return { client: new Client(connect), ports };
}

test("calls share a port that opens on demand, and settle by id", async () => {
  const { client, ports } = createClient();
  assert.equal(ports.length, 0);
  const [firstCall, secondCall] = [client.call("a", { x: 1 }), client.call("b", {}, { as: "script" })];
  assert.deepEqual(ports[0].requests, [
    { id: 1, method: "a", params: { x: 1 } },
    { id: 2, method: "b", params: {}, as: "script" },
  ]);
  const error = { errorCode: "api_error", message: "Conflict.", status: 409, field: "name" };
  ports[0].sendFrames({ id: 2, error }, { id: 1, result: [7] });
  await assert.rejects(secondCall, { ...error, type: "error" });
  assert.deepEqual(await firstCall, [7]);
});

test("blobs precede their request, and events reach only their open call", async () => {
  const { client, ports } = createClient();
  const [blob, binary, events] = [new Blob(["a"]), Uint8Array.of(1), []];
  const call = client.call("a", { data: new BlobParam(blob) }, { onEvent: (event) => events.push(event) });
  assert.deepEqual(ports[0].requests, [blob, { id: 1, method: "a", params: { data: 0 } }]);
  ports[0].sendMessage({ id: 1, binary });
  ports[0].sendFrames(
    { id: 9, event: "other" },
    { id: 1, event: "own" },
    { id: 1, result: null },
    { id: 1, event: "late" },
  );
  await call;
  assert.deepEqual(events, [binary, "own"]);
});

test("an exception in a listener is reported, and later frames are delivered", async (context) => {
  globalThis.reportError = context.mock.fn();
  const { client, ports } = createClient();
  const call = client.call("a", {}, { onEvent: () => assert.fail("listener") });
  ports[0].sendFrames({ id: 1, event: 0 }, { id: 1, result: "done" });
  assert.equal(await call, "done");
  assert.equal(reportError.mock.calls[0].arguments[0].message, "listener");
});

test("an abort sends a cancellation, and a call with an aborted signal is not sent", async () => {
  const { client, ports } = createClient();
  const controller = new AbortController();
  const options = { signal: controller.signal, repeat: true };
  const call = client.call("a", {}, options);
  controller.abort();
  await assert.rejects(client.call("b", {}, options), { errorCode: "cancelled" });
  assert.deepEqual(ports[0].requests.slice(1), [{ id: 1, cancel: true }]);
  ports[0].disconnect();
  await assert.rejects(call, { errorCode: "cancelled" });
  assert.equal(ports.length, 1);
});

test("after a disconnect only calls with `repeat` are retried", async () => {
  const { client, ports } = createClient();
  const unretriedCall = client.call("a", {});
  const retriedCalls = [
    client.call("b", { x: 1 }, { repeat: true }),
    client.call("c", {}, { repeat: () => ({ x: 2 }) }),
  ];
  ports[0].disconnect();
  await assert.rejects(unretriedCall, { errorCode: "interrupted" });
  assert.deepEqual(ports[1].requests, [
    { id: 2, method: "b", params: { x: 1 } },
    { id: 3, method: "c", params: { x: 2 } },
  ]);
  ports[1].sendFrames({ id: 2, result: "b" }, { id: 3, result: "c" });
  assert.deepEqual(await Promise.all(retriedCalls), ["b", "c"]);
});

test("a call is retried 20 times", async () => {
  const { client, ports } = createClient();
  const call = client.call("a", {}, { repeat: true });
  for (let index = 0; index <= 20; index++) ports[index].disconnect();
  await assert.rejects(call, { errorCode: "interrupted" });
  assert.equal(ports.length, 21);
});

test("a call is not retried after a panic", async () => {
  const { client, ports } = createClient();
  const call = client.call("a", {}, { repeat: true });
  ports[0].sendFrames({ crashed: true });
  await assert.rejects(call, { errorCode: "interrupted", message: /internal error/ });
  assert.equal(ports.length, 1);
});

test("a callback goes to its call's handler, or else to the client's", async () => {
  const { client, ports } = createClient();
  client.callbacks.double = () => "client";
  client.call("a", {}, { callbacks: { double: (value) => value * 2 } });
  ports[0].sendFrames(
    { id: 1, callbackId: 1, name: "double", data: 4 },
    { id: null, callbackId: 2, name: "double", data: 4 },
    { id: 1, callbackId: 3, name: "unknown", data: 4 },
  );
  await setImmediate();
  assert.deepEqual(
    ports[0].requests.slice(1).toSorted((a, b) => a.callbackId - b.callbackId),
    [
      { callbackId: 1, params: 8 },
      { callbackId: 2, params: "client" },
      { callbackId: 3, errorMessage: "The script is no longer listening." },
    ],
  );
});

test("a cancelled callback is aborted, and its result never reaches a later worker", async () => {
  const { client, ports } = createClient();
  const result = Promise.withResolvers();
  let callbackSignal;
  client.callbacks.slow = (_, signal) => {
    callbackSignal = signal;
    return result.promise;
  };
  client.call("a", {}, { repeat: true });
  ports[0].sendFrames({ id: 1, callbackId: 1, name: "slow" }, { cancelledCallbackId: 1 });
  assert.equal(callbackSignal.aborted, true);
  ports[0].disconnect();
  result.resolve("late");
  await setImmediate();
  assert.deepEqual(
    ports.map(({ requests }) => requests.length),
    [1, 1],
  );
});

test("cyclic parameters and an invalidated extension context are reported", async () => {
  const cyclicObject = {};
  cyclicObject.self = cyclicObject;
  await assert.rejects(createClient().client.call("a", cyclicObject), {
    errorCode: "invalid_argument",
    message: /JSON/,
  });
  const client = new Client(() => assert.fail("Extension context invalidated."));
  await assert.rejects(client.call("a", {}), { errorCode: "interrupted", message: /Reload the page/ });
});
