import type { Token, Tokens } from "marked";

/** How many items of a list, or rows of a table, are rendered together. */
const CHUNK_SIZE = 25;

/** Consecutive items or rows of a long block, as a separate token. */
interface BlockChunk {
  token: Token;
  /** A cache key, equal for chunks that render identically. */
  key: string;
}

function splitIntoChunks<Item>(items: Item[]): Item[][] {
  const chunkCount = Math.ceil(items.length / CHUNK_SIZE);
  return Array.from({ length: chunkCount }, (_, chunkIndex) =>
    items.slice(chunkIndex * CHUNK_SIZE, (chunkIndex + 1) * CHUNK_SIZE),
  );
}

/**
 * Splits a list or table into chunks, so that only the last is re-rendered during streaming. Returns `[]` for other
 * tokens.
 */
export function splitBlock(token: Token): BlockChunk[] {
  if (token.type === "list") {
    return splitIntoChunks((token as Tokens.List).items).map((items) => ({
      token: { ...token, items },
      key: JSON.stringify([token.loose, items.map((item) => item.raw)]),
    }));
  }
  if (token.type === "table") {
    return splitIntoChunks((token as Tokens.Table).rows).map((rows) => ({
      token: { ...token, rows },
      key: JSON.stringify([token.align, rows.map((row) => row.map((cell) => cell.text))]),
    }));
  }
  return [];
}
