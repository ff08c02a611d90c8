// Runs a local model that needs no API key: llama.cpp's server on loopback, with weights from Hugging Face.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { resolveFromRoot } from "../build/paths.mjs";
import { startProcess } from "../launcher/processes.mjs";
import { downloadFile } from "./download.mjs";
import { convertToGguf, SOURCE_FILES } from "./gguf.mjs";

const CONTEXT_WINDOW = 8192;

/** @typedef {{ name: string, path: string, flags: string[] }} Weights */

/** @param {string} repository */
const getModelDirectory = (repository) =>
  join(process.env.MARGAY_CACHE ?? resolveFromRoot("target"), "models", repository);

/**
 * Small enough for a laptop's CPU, yet trained to translate and to call tools, and licensed under Apache 2.0.
 * @returns {Promise<Weights>}
 */
async function fetchQwen() {
  const repository = "ggml-org/Qwen3-1.7B-GGUF";
  const path = join(getModelDirectory(repository), "Qwen3-1.7B-Q4_K_M.gguf");
  await downloadFile(repository, path);
  return { name: "Qwen3-1.7B", path, flags: ["--reasoning", "off"] };
}

/** @returns {Promise<Weights>} */
async function fetchSmolLm() {
  const repository = "HuggingFaceTB/SmolLM2-135M-Instruct";
  const directory = getModelDirectory(repository);
  const path = join(directory, "model.gguf");
  if (!existsSync(path)) {
    for (const file of SOURCE_FILES) await downloadFile(repository, join(directory, file));
    console.error("==> Converting the model to GGUF");
    await convertToGguf(directory, path);
    for (const file of SOURCE_FILES) rmSync(join(directory, file));
  }
  // This model goes off topic at a temperature above 0, and at 0 it can loop, so the output length is limited.
  const samplingFlags = ["--temp", "0", "--n-predict", "256"];
  const templateFlags = ["--chat-template-file", resolveFromRoot("extension/demo/smollm.jinja")];
  return { name: "SmolLM2-135M-Instruct", path, flags: [...templateFlags, ...samplingFlags] };
}

async function fetchWeights() {
  console.error("==> Fetching a local model");
  try {
    return await fetchQwen();
  } catch (error) {
    console.error(`==> ${/** @type {Error} */ (error).message}.`);
    console.error("    Using SmolLM2-135M-Instruct instead. It verifies the setup, but its responses are poor.");
  }
  return fetchSmolLm().catch((error) => {
    throw new Error(`${error.message}. Check your connection, or specify a provider: see ./build.sh run --help.`);
  });
}

async function findFreePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return port;
}

/** Starts the server, which is killed when this process exits. */
export async function startLlamaServer() {
  const { name, path, flags } = await fetchWeights();
  const port = await findFreePort();
  // The server accepts calls from any origin, so without a key every web page could use it.
  const apiKey = randomUUID();
  const commonFlags = `--host 127.0.0.1 --port ${port} --ctx-size ${CONTEXT_WINDOW} --parallel 1 --jinja`.split(" ");
  console.error(`==> Starting llama-server with ${name}`);
  const server = startProcess("llama-server", ["--model", path, ...commonFlags, ...flags], { LLAMA_API_KEY: apiKey });
  await server.waitForOutput(/listening on http/);
  const baseUrl = `http://127.0.0.1:${port}/v1`;
  return {
    provider: { wire: "openai", baseUrl, model: name, apiKey, contextWindow: CONTEXT_WINDOW },
    stop: server.stop,
  };
}
