// `./build.sh chaos [--turns N] [--seed S]`
import { parseArgs } from "node:util";
import { runChaosTest } from "./run.mjs";

const options = { turns: { type: "string", default: "1000" }, seed: { type: "string", default: "1" } };
const { turns, seed } = parseArgs({ options }).values;
if (!/^[1-9]\d*$/.test(turns)) {
  console.error(`--turns must be a positive integer, not "${turns}".`);
  process.exit(2);
}

let reportedCount = 0;
function onProgress(testOracle) {
  for (const violation of testOracle.violations.slice(reportedCount)) console.error(`- ${violation}`);
  reportedCount = testOracle.violations.length;
  console.error(`${testOracle.turns.size} of ${turns} turns`);
}

const { counts, violations } = await runChaosTest({ turns: Number(turns), seed, onProgress });
for (const name of Object.keys(counts).sort()) console.log(`${String(counts[name]).padStart(7)}  ${name}`);
console.log(`${String(violations.length).padStart(7)}  violations, with seed ${seed}`);
for (const violation of violations) console.log(`- ${violation}`);
process.exit(violations.length > 0 ? 1 : 0);
