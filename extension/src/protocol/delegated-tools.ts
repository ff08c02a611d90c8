// Lets the core run a page's tools when the user continues one of the page's conversations in the chat.
import type { Client } from "./client";
import type { DelegatedToolRun } from "./generated";
import { TurnHandlers } from "./handlers";

/** Bounds the handlers that stay in memory if a page creates conversations indefinitely. */
const MAX_CONVERSATIONS = 1000;

/** Sends nothing until the core calls back, so it adds no cost to a script's own calls. */
export class DelegatedTools {
  /** By conversation id, least recently used first. */
  readonly #tools = new Map<string, CAT.ToolDefinition[]>();

  constructor(client: Client) {
    client.callbacks.listDelegatedTools = (id: string) => this.#createHandlers(id).declarations;
    client.callbacks.runDelegatedTool = ({ conversation, run }: DelegatedToolRun, cancelSignal) =>
      this.#createHandlers(conversation).runTool(run, cancelSignal);
  }

  registerTools(id: string, tools: CAT.ToolDefinition[]): void {
    this.unregisterTools(id);
    this.#tools.set(id, tools);
    const [oldestId = id] = this.#tools.keys();
    if (this.#tools.size > MAX_CONVERSATIONS) this.unregisterTools(oldestId);
  }

  unregisterTools(id: string): void {
    this.#tools.delete(id);
  }

  #createHandlers(id: string): TurnHandlers {
    return new TurnHandlers(this.#tools.get(id) ?? []);
  }
}
