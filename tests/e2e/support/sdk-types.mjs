// Checks request bodies against the parameter types of the providers' official SDKs.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtempDisposable, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { resolveFromRoot } from "../../../extension/build/paths.mjs";

const TYPE_DECLARATIONS = `
import type Anthropic from "@anthropic-ai/sdk";
import type * as Gemini from "@google/genai";
import type OpenAI from "openai";

// Replaces each enum with its string values.
type Serialized<T> = T extends string ? \`\${T}\` : T extends object ? { [Key in keyof T]: Serialized<T[Key]> } : T;

interface RequestBodies {
  openai: OpenAI.ChatCompletionCreateParams;
  responses: OpenAI.Responses.ResponseCreateParams;
  // The SDK describes a later API version than Margay's 2023-06-01, which still has a temperature.
  anthropic: Anthropic.MessageCreateParams & { temperature?: number };
  // The SDK's parameters have one config object, whose fields the REST body has at two levels.
  gemini: Serialized<{
    contents: Gemini.Content[];
    systemInstruction?: Gemini.Content;
    tools?: Gemini.Tool[];
    toolConfig?: Gemini.ToolConfig;
    generationConfig?: Gemini.GenerationConfig;
  }>;
}
`;
const COMPILER_OPTIONS = { strict: true, noEmit: true, skipLibCheck: true, module: "nodenext", types: [] };

/**
 * Asserts that each `{ wire, body }`, such as an item of `margay.model.requests`, satisfies its SDK's type. Fields that
 * only a compatible server defines, such as `reasoning_content`, fail. Each call runs `tsc` once, so batch the requests.
 */
export async function assertSdkTypes(requests) {
  assert.ok(requests.length > 0, "`requests` is empty.");
  // The directory must be inside the repository, so that the imports resolve.
  await mkdir(resolveFromRoot("target"), { recursive: true });
  await using directory = await mkdtempDisposable(resolveFromRoot("target/sdk-types-"));
  const statements = requests.map(({ wire, body }) => `(${JSON.stringify(body)}) satisfies RequestBodies["${wire}"];`);
  await writeFile(join(directory.path, "bodies.mts"), [...statements, TYPE_DECLARATIONS].join("\n"));
  await writeFile(join(directory.path, "tsconfig.json"), JSON.stringify({ compilerOptions: COMPILER_OPTIONS }));
  const compiler = spawn(resolveFromRoot("node_modules/.bin/tsc"), ["--pretty", "false"], {
    cwd: directory.path,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [output, [exitCode]] = await Promise.all([text(compiler.stdout), once(compiler, "close")]);
  const describeRequest = (_, lineNumber) => `requests[${lineNumber - 1}] (${requests[lineNumber - 1]?.wire})`;
  assert.ok(exitCode === 0, output.replaceAll(/^bodies\.mts\((\d+),\d+\)/gm, describeRequest));
}
