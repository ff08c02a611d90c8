// Helpers that make the mock model call built-in tools.

/** Runs in a userscript: runs one turn of a stored conversation, and returns each tool call's parsed result. */
export async function runToolTurn(options) {
  const { toolCalls } = await (await CAT.agent.conversation.create(options ?? {})).chat("go");
  return toolCalls.map(({ result }) => (/^[[{]/.test(result) ? JSON.parse(result) : result));
}

/** Queues one tool round for each `[name, arguments]` in `calls`, then a final text reply. */
export function queueToolCalls(margay, ...calls) {
  margay.model.reply(...calls.map(([name, args]) => ({ toolCalls: [{ name, arguments: args }] })), "done");
}
