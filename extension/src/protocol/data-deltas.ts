// Adds `data_delta` chunks to the stream of a turn that has a `responseSchema`. The text is parsed in the page, so the
// port carries each character once.
import { PartialJsonParser } from "./partial-json";
import { AsyncQueue } from "./stream";

/** Returns `chunks`, with a `data_delta` after each `content_delta` that extends the round's JSON value. */
export function addDataDeltas(chunks: AsyncQueue<CAT.StreamChunk>): AsyncQueue<CAT.StreamChunk> {
  const output = new AsyncQueue<CAT.StreamChunk>();
  output.onEarlyReturn = () => void chunks.return();
  void forwardChunks(chunks, output).finally(() => output.end());
  return output;
}

async function forwardChunks(chunks: AsyncIterable<CAT.StreamChunk>, output: AsyncQueue<CAT.StreamChunk>) {
  let parser = new PartialJsonParser();
  for await (const chunk of chunks) {
    output.push(chunk);
    if (chunk.type === "new_message") parser = new PartialJsonParser();
    if (chunk.type !== "content_delta") continue;
    const data = await parser.append(escapeRestoredValues(chunk.content, chunk.restoredValues));
    if (data !== undefined) output.push({ type: "data_delta", data });
  }
}

/** The core restores masked values verbatim, but inside JSON their quotes and line breaks must be escaped. */
function escapeRestoredValues(content: string, restoredValues: string[] = []): string {
  const escapeValue = (value: string) => JSON.stringify(value).slice(1, -1);
  const unsafeValues = restoredValues.filter((value) => escapeValue(value) !== value);
  if (unsafeValues.length === 0) return content;
  const longestFirst = unsafeValues.sort((left, right) => right.length - left.length);
  return content.replace(new RegExp(longestFirst.map(RegExp.escape).join("|"), "g"), escapeValue);
}
