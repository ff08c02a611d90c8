/** Generates deterministic text with a long-tailed word distribution. One in seven distinct words is Chinese. */
export function generateText(wordCount, seed) {
  let state = seed + 1;
  const nextRandom = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  const createWord = (rank) =>
    rank % 7 ? `w${rank.toString(36)}` : String.fromCodePoint(0x4e00 + (rank % 3000), 0x4e01);
  return Array.from({ length: wordCount }, () => createWord(Math.floor(30_000 ** nextRandom()))).join(" ");
}
