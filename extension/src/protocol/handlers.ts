// Runs a script's tool and command handlers for one turn. Each call runs once, even if a restarted worker repeats it.
import { assertArgument } from "./errors";
import { encodeFile, isBlob } from "./files";
import type { CommandRun, ToolDeclaration, ToolRun, ToolRunResult } from "./generated";

export class TurnHandlers {
  readonly #tools = new Map<string, CAT.ToolDefinition>();
  readonly #runs = new Map<string, Promise<ToolRunResult>>();
  readonly #activeControllers = new Map<string, AbortController>();
  #commandResult: Promise<string> | undefined;

  /** A later tool replaces an earlier one of the same name. */
  constructor(tools: CAT.ToolDefinition[]) {
    for (const tool of tools) this.#tools.set(tool.name, tool);
  }

  get declarations(): ToolDeclaration[] {
    return [...this.#tools.values()].map(({ name, description, parameters, parallel, timeoutMs }) => {
      return { name, description, parameters, parallel, timeoutMs } as ToolDeclaration;
    });
  }

  runTool(run: ToolRun, cancelSignal: AbortSignal): Promise<ToolRunResult> {
    const result = this.#runs.get(run.runId) ?? this.#startTool(run);
    this.#runs.set(run.runId, result);
    cancelSignal.addEventListener("abort", () => this.#activeControllers.get(run.runId)?.abort());
    return result;
  }

  runCommand({ name, args }: CommandRun, commands: CAT.Commands, conversation: CAT.Conversation): Promise<string> {
    this.#commandResult ??= (async () => String((await commands[name]?.(args, conversation)) || ""))();
    return this.#commandResult;
  }

  /** Aborts the signals of the handlers that are still running. */
  abortAll(): void {
    for (const controller of this.#activeControllers.values()) controller.abort();
  }

  async #startTool({ runId, name, arguments: args }: ToolRun): Promise<ToolRunResult> {
    const controller = new AbortController();
    this.#activeControllers.set(runId, controller);
    try {
      return await encodeResult(await this.#tools.get(name)?.handler(args, controller.signal));
    } finally {
      this.#activeControllers.delete(runId);
    }
  }
}

async function encodeResult(value: unknown): Promise<ToolRunResult> {
  const { content, attachments } = (value ?? {}) as Partial<CAT.ToolResultWithAttachments>;
  if (typeof content === "string" && Array.isArray(attachments) && attachments.every((file) => file?.data)) {
    const encoded = attachments.map(async (file) => ({ ...file, data: await encodeFile(file.data) }));
    return { text: content, attachments: await Promise.all(encoded) };
  }
  if (isBlob(value)) return attachFile({ name: (value as File).name, data: value });
  // The result of `CAT.agent.dom.screenshot()`.
  const { dataUrl } = (value ?? {}) as { dataUrl?: unknown };
  if (typeof dataUrl === "string" && /^data:image\/\w+;base64,/.test(dataUrl))
    return attachFile({ name: "image", data: dataUrl }, { ...(value as object), dataUrl: undefined });
  return { text: typeof value === "string" ? value : (JSON.stringify(value) ?? "null"), attachments: [] };
}

/** Returns a result with `file` as its attachment, and the JSON of `properties` as its text. */
function attachFile(file: { name: string; data: string | Blob }, properties?: object): Promise<ToolRunResult> {
  return encodeResult({ content: JSON.stringify({ ...properties, attached: true }), attachments: [file] });
}

export function checkTools(tools: unknown): CAT.ToolDefinition[] {
  const definitions = tools ?? [];
  assertArgument(Array.isArray(definitions), '"tools" must be an array of tool definitions.');
  for (const tool of definitions)
    assertArgument(typeof tool?.handler === "function", `The tool "${tool?.name}" needs a handler function.`);
  return definitions;
}

export function checkCommands(commands: unknown): CAT.Commands {
  const commandsByName = commands ?? {};
  assertArgument(
    typeof commandsByName === "object" && !Array.isArray(commandsByName),
    '"commands" must be an object such as { "/name": handler }.',
  );
  for (const [name, handler] of Object.entries(commandsByName)) {
    assertArgument(/^\/\S+$/.test(name), `The command "${name}" must start with "/" and have no spaces.`);
    assertArgument(typeof handler === "function", `The command "${name}" needs a handler function.`);
  }
  return commandsByName as CAT.Commands;
}
