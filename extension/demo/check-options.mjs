// Validates the options of `./build.sh run` before anything is built, and prints the provider type: "local" for
// llama-server, "remote" for the user's provider, or nothing after --help.
import { readOptions, USAGE } from "./options.mjs";

try {
  const options = readOptions(process.argv.slice(2), process.env);
  if (options) console.log(options.provider ? "remote" : "local");
  else console.error(USAGE);
} catch (error) {
  console.error(`error: ${/** @type {Error} */ (error).message}`);
  process.exitCode = 1;
}
