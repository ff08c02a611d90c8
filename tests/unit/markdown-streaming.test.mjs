import assert from "node:assert/strict";
import { test } from "node:test";
import { importSource } from "./support/import-source.mjs";

const { BlockStream } = await importSource("ui/markdown/block-stream.ts");
const { splitBlock } = await importSource("ui/markdown/long-block.ts");
const { parseBlocks, renderHtml } = await importSource("ui/markdown/parser.ts");

/** Each render of a block returns a new object, so identity shows whether a block was rendered again. */
const createStream = () => new BlockStream((token) => ({ html: renderHtml(token) }));
const joinHtml = (views) =>
  views
    .flat()
    .map(({ html }) => html)
    .join("")
    .replaceAll("\n", "")
    .replaceAll(' dir="auto"', "");

test("streaming in chunks of any size gives the HTML of a single render", () => {
  const source =
    "# Title\n\nSee [docs].\n\n- a\n\n- b\n\n```js\nx\n\ny\n```\n\n> c\n\n| d |\n| - |\n| e |\n\n[docs]: https://a.test/\n\nEnd";
  const expected = joinHtml(createStream().render(source));
  assert.match(
    expected,
    /^<h1>Title<\/h1><p>See <a href="https:\/\/a.test\/">docs<\/a>.<\/p><ul>.*<\/table>.*<p>End<\/p>$/,
  );
  for (let chunkLength = 1; chunkLength < 20; chunkLength++) {
    const stream = createStream();
    for (let end = chunkLength; end < source.length; end += chunkLength) stream.render(source.slice(0, end));
    assert.equal(joinHtml(stream.render(source)), expected, `chunkLength ${chunkLength}`);
  }
});

test("finished blocks are neither parsed nor rendered again", () => {
  const stream = createStream();
  const source = "paragraph\n\n".repeat(100);
  const [firstView] = stream.render(source);
  assert.equal(stream.render(`${source}more`)[0], firstView);
  assert.ok(stream.openLength <= "\n\nparagraph\n\nmore".length, `openLength ${stream.openLength}`);
});

test("a text that does not extend the previous one replaces it", () => {
  const stream = createStream();
  stream.render("a\n\nb\n\nc\n\nd");
  assert.equal(joinHtml(stream.render("e")), "<p>e</p>");
});

test("a streaming list is split every 25 items, and only its last part's key changes", () => {
  const splitList = (itemCount) => {
    const source = Array.from({ length: itemCount }, (_, index) => `- item ${index}`).join("\n");
    return splitBlock(parseBlocks(source).tokens[0]);
  };
  const [previousParts, currentParts] = [splitList(52), splitList(53)];
  assert.deepEqual(
    currentParts.map(({ token }) => token.items.length),
    [25, 25, 3],
  );
  assert.deepEqual(
    currentParts.map(({ key }, index) => key === previousParts[index].key),
    [true, true, false],
  );
});
