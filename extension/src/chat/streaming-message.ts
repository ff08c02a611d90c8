import type { ChatMessage, WaitReason } from "../protocol/generated";

export interface WaitState {
  reason: WaitReason;
  endTimestamp?: number;
}

/** `wait` is set from a `waiting` chunk until the next chunk. */
export type StreamingRound = ChatMessage & { wait?: WaitState };

let lastMessageNumber = 0;

/** Creates a placeholder that is displayed until the stored message is loaded. */
export const createPlaceholderMessage = (
  role: ChatMessage["role"],
  content: ChatMessage["content"] = "",
): ChatMessage => ({
  id: `unstored-${++lastMessageNumber}`,
  role,
  content,
  createtime: Date.now(),
});

/** Returns a copy of a turn's assistant `messages`, one for each round, with `chunk` applied. */
export function applyChunk(messages: readonly ChatMessage[], chunk: CAT.StreamChunk): readonly ChatMessage[] {
  const lastMessage = messages.at(-1) ?? createPlaceholderMessage("assistant");
  const updateLastMessage = (changes: Partial<StreamingRound>) => [
    ...messages.slice(0, -1),
    { ...lastMessage, wait: undefined, ...changes },
  ];
  switch (chunk.type) {
    case "sync": {
      const { content = "", thinking, toolCalls } = chunk.streamingMessage ?? {};
      return updateLastMessage({ content, toolCalls, thinking: thinking ? { content: thinking } : undefined });
    }
    case "new_message":
      return [...messages, createPlaceholderMessage("assistant")];
    case "waiting":
      return updateLastMessage({
        wait: { reason: chunk.reason, endTimestamp: chunk.delayMs && Date.now() + chunk.delayMs },
      });
    case "content_delta": {
      // A new array restarts the renderer, so the existing array is reused unless a value was added.
      const addedValues = chunk.restoredValues?.filter((value) => !lastMessage.restoredValues?.includes(value)) ?? [];
      const restoredValues =
        addedValues.length > 0 ? [...(lastMessage.restoredValues ?? []), ...addedValues] : lastMessage.restoredValues;
      return updateLastMessage({ content: lastMessage.content + chunk.content, restoredValues });
    }
    case "thinking_delta":
      return updateLastMessage({ thinking: { content: (lastMessage.thinking?.content ?? "") + chunk.thinking } });
    case "tool_call": {
      const calls = lastMessage.toolCalls ?? [];
      const index = calls.findIndex(({ id }) => id === chunk.toolCall.id);
      return updateLastMessage({
        toolCalls: index < 0 ? [...calls, chunk.toolCall] : calls.with(index, chunk.toolCall),
      });
    }
    default:
      return messages;
  }
}
