// Turns the core's events for one turn into stream chunks, and records the state from which the turn can resume.
import { createError, extractErrorMessage, MargayError } from "./errors";
import type { ChatReply, ConversationEvent, ResumeState, TurnChunk } from "./generated";
import { AsyncQueue } from "./stream";

const createResumeState = (round: number): ResumeState => ({ round, content: "", thinking: "", finished: [] });

/** Receives the events of one turn. */
export class TurnListener {
  readonly controller = new AbortController();
  /** The state that a restarted worker needs to resume the turn. */
  resumeState = createResumeState(0);
  isBackground = false;

  constructor(readonly stream?: AsyncQueue<CAT.StreamChunk>) {}

  handleEvent(event: TurnChunk | Extract<ConversationEvent, { type: "sync" | "background" | "unsaved" }>): void {
    if (event.type === "unsaved") {
      this.resumeState.unsaved = event.answer;
      return;
    }
    if (event.type === "background") {
      this.isBackground = true;
      return;
    }
    if (event.type === "sync") {
      const { round, status, streamingMessage, tasks } = event;
      this.resumeState = {
        ...createResumeState(round),
        content: streamingMessage?.content ?? "",
        thinking: streamingMessage?.thinking ?? "",
      };
      this.stream?.push({ type: "sync", status, tasks, ...(streamingMessage && { streamingMessage }) });
      return;
    }
    if (event.type === "new_message") {
      // A restarted worker repeats `new_message` for the round that it resumes.
      if (event.round === this.resumeState.round) return;
      this.resumeState = createResumeState(event.round);
    }
    if (event.type === "content_delta") this.resumeState.content += event.content;
    if (event.type === "thinking_delta") this.resumeState.thinking += event.thinking;
    if (event.type === "tool_call_complete") this.resumeState.finished.push(event.toolCall.id);
    if (event.type === "content_block" && event.block.type !== "text")
      this.resumeState.finished.push(event.block.attachmentId);
    this.stream?.push(event);
  }
}

/** Streams the chunks of `runTurn`, and ends with a `done` or `error` chunk. */
export function streamTurn(
  runTurn: (listener: TurnListener) => Promise<ChatReply | null>,
): AsyncQueue<CAT.StreamChunk> {
  const stream = new AsyncQueue<CAT.StreamChunk>();
  const listener = new TurnListener(stream);
  stream.onEarlyReturn = () => listener.isBackground || listener.controller.abort();
  runTurn(listener)
    .then(
      (reply) => reply && stream.push(createDoneChunk(reply)),
      (thrown) => stream.push(createErrorChunk(thrown)),
    )
    .finally(() => stream.end());
  return stream;
}

function createDoneChunk({ content, thinking: _thinking, toolCalls: _toolCalls, ...rest }: ChatReply): CAT.StreamChunk {
  // A model's text has been streamed already; a command's has not.
  return { type: "done", ...rest, ...(rest.command && { content: content as string }) };
}

function createErrorChunk(thrown: unknown): CAT.StreamChunk {
  const error = thrown instanceof MargayError ? thrown : createError("invalid_argument", extractErrorMessage(thrown));
  return { ...error, type: "error", error: error.message };
}
