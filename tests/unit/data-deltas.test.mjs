import assert from "node:assert/strict";
import { test } from "node:test";
import { importSource } from "./support/import-source.mjs";

const { addDataDeltas } = await importSource("protocol/data-deltas.ts");
const { AsyncQueue } = await importSource("protocol/stream.ts");

const splitText = (text, deltaLength) => text.match(new RegExp(`[^]{1,${deltaLength}}`, "g"));

/** Each of `inputs` is a chunk, or the text of a `content_delta`. */
function createStream(inputs) {
  const chunks = new AsyncQueue();
  for (const input of inputs)
    chunks.push(typeof input === "string" ? { type: "content_delta", content: input } : input);
  chunks.end();
  return addDataDeltas(chunks);
}

async function collectData(inputs) {
  const chunks = await Array.fromAsync(createStream(inputs));
  assert.equal(chunks.filter(({ type }) => type !== "data_delta").length, inputs.length);
  return chunks.filter(({ type }) => type === "data_delta").map(({ data }) => data);
}

test("each data_delta keeps the value that it had when it was yielded", async () => {
  assert.deepEqual(await collectData(['{"a', '":["x', 'y",1', '2,{"2":[],"1":[tr', "ue", "]}]}"]), [
    {},
    { a: ["x"] },
    { a: ["xy"] },
    { a: ["xy", 12, { 2: [], 1: [] }] },
    { a: ["xy", 12, { 2: [], 1: [true] }] },
  ]);
});

test("the last value equals JSON.parse for every delta length, with or without a code block", async () => {
  const json = String.raw`{"__proto__":{"a":-1.5e3},"text":"é\n\"\ud83d\ude00 ${"```"}","list":[[],{},null,false]}`;
  for (const text of [
    json,
    ` \n${json}\n`,
    `\`\`\`json\n${json}\n\`\`\``,
    `Use \`x\`:\n\`\`\`\n${json}\n\`\`\`\nDone.`,
  ]) {
    for (let deltaLength = 1; deltaLength <= text.length; deltaLength++) {
      assert.deepEqual((await collectData(splitText(text, deltaLength))).at(-1), JSON.parse(json));
    }
  }
});

test("prose and invalid JSON yield no further value, and the other chunks pass through", async () => {
  assert.deepEqual(await collectData(["I will ", "call {a} tool."]), []);
  assert.deepEqual(await collectData(['{"a":1,', "oops", '"b":2}', { type: "done" }]), [{ a: 1 }]);
});

test("each round starts a new value", async () => {
  assert.deepEqual(await collectData(['{"a":"x', { type: "new_message" }, "[1]"]), [{ a: "x" }, [1]]);
});

test("restored values may contain quotes, backslashes and line breaks", async () => {
  const restoredValues = ['a"b', 'a"b\\c\n$&', "plain"];
  const chunk = { type: "content_delta", content: `["${restoredValues.join('","')}"]`, restoredValues };
  assert.deepEqual(await collectData([chunk]), [restoredValues]);
});

test("leaving the loop closes the source", async () => {
  const chunks = new AsyncQueue();
  let isClosed = false;
  chunks.onEarlyReturn = () => (isClosed = true);
  await addDataDeltas(chunks).return();
  assert.ok(isClosed);
});

test("the copies of a wide value are linear in its length, and the last one is complete", async () => {
  const list = Array.from({ length: 20_000 }, (_, index) => index);
  for (const value of [list, { ...list }]) {
    const json = JSON.stringify(value);
    const values = await collectData(splitText(json, 8));
    const copiedCount = values.reduce((sum, data) => sum + (data.length ?? Object.keys(data).length), 0);
    assert.ok(values.length > 50 && copiedCount < 20 * json.length, `${values.length} values, ${copiedCount} entries`);
    assert.deepEqual(values.at(-1), value);
  }
});

test("parsing stops after a long run of invalid text, and deep nesting does not overflow the stack", async () => {
  assert.deepEqual(await collectData(["[", ...splitText("x".repeat(100_000), 8)]), [[]]);
  const values = await collectData(splitText("[".repeat(50_000), 500));
  assert.equal(JSON.stringify(values.at(-1)), `${"[".repeat(100)}null${"]".repeat(100)}`);
});
