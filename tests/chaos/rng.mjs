import { createHash } from "node:crypto";

/** Creates an RNG seeded only by `labels`, so that a seed gives each turn the same faults regardless of timing. */
export function createRng(...labels) {
  let drawCount = 0;
  const nextInteger = (limit) =>
    createHash("sha256").update(`${labels}/${drawCount++}`).digest().readUInt32BE() % limit;
  return {
    nextInteger,
    nextBoolean: (percentage) => nextInteger(100) < percentage,
    pickItem: (choices) => choices[nextInteger(choices.length)],
  };
}
