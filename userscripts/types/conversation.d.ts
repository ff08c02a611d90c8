declare namespace CAT {
  interface Agent {
    conversation: ConversationApi;
  }

  interface ConversationApi {
    /** Creates a conversation, or resumes the one with this `id` and applies the options given. */
    create(options?: CreateOptions): Promise<Conversation>;
    /** The result has no script tools or commands. Use `create({ id, tools, commands })` to supply them. */
    get(id: string): Promise<Conversation | null>;
    /** This script's stored conversations, the most recently used first. */
    list(): Promise<ConversationSummary[]>;
  }

  /** Options of both `create` and a call. A call's value overrides the conversation's, for that call only. */
  interface RequestOptions {
    /** From 0 to 2. By default, the provider's. */
    temperature?: number;
    /** The maximum length of each model response, including reasoning. It cannot exceed the model's setting. */
    maxOutputTokens?: number;
    /** By default, the model's setting. */
    thinking?: "off" | "on" | "low" | "medium" | "high";
    /** `"required"` and `{ name }` force a tool call in the turn's first round only. `"auto"` by default. */
    toolChoice?: "auto" | "none" | "required" | { name: string };
    /** Answers a request from this script's cache if it was made at most this long ago. 0, the default, disables it. */
    cacheTtlMs?: number;
  }

  interface ExampleMessage {
    role: "user" | "assistant";
    content: string;
  }

  interface CreateOptions extends RequestOptions {
    id?: string;
    /** By default, the start of the first message. */
    title?: string;
    /** Appended to the built-in system prompt. */
    system?: string;
    /** A model's id. By default, the user's default model. */
    model?: string;
    /** Selects the model that the user has assigned to this role. `model` takes precedence. */
    modelRole?: "fast" | "smart" | "vision";
    /** Few-shot examples that precede the history in every request. An assistant message follows a user message. */
    messages?: ExampleMessage[];
    /** The maximum number of tool rounds in one turn; 20 by default. */
    maxIterations?: number;
    /** The skills that are listed to the model, which it may load with `load_skill`. */
    skills?: "auto" | string[];
    tools?: ToolDefinition[];
    /** `false` to disable the built-in tools, or the names of those to enable. An ephemeral conversation has none. */
    builtinTools?: boolean | string[];
    commands?: Commands;
    /** Keeps the conversation in the page's memory until `save()`. */
    ephemeral?: boolean;
    /** Prompt caching; on by default. */
    cache?: boolean;
    /** Lets a turn continue after its page closes. A later page can follow it with `attach()`. */
    background?: boolean;
  }

  interface ConversationSummary {
    id: string;
    title: string;
    modelId: string;
    createtime: number;
    updatetime: number;
    messageCount: number;
  }

  interface ConversationChanges {
    title?: string;
    model?: string;
  }

  interface Conversation {
    readonly id: string;
    readonly title: string;
    readonly modelId: string;
    /** Rejects with a {@link Failure}. */
    chat(content: Content, options?: ChatOptions): Promise<ChatReply>;
    /** Ends with one `done` or `error` chunk. Leaving the loop cancels a foreground turn. */
    chatStream(content: Content, options?: ChatOptions): Promise<AsyncIterable<StreamChunk>>;
    /** Generates another reply to a user message, on a new branch. */
    regenerate(options?: RegenerateOptions): Promise<ChatReply>;
    regenerateStream(options?: RegenerateOptions): Promise<AsyncIterable<StreamChunk>>;
    /** Yields a `sync` chunk with the reply so far, then the remaining chunks of the running turn, if there is one. */
    attach(): Promise<AsyncIterable<StreamChunk>>;
    /** Cancels the running turn and the turns that this object has queued. */
    stop(): Promise<void>;
    /** All messages of the current branch, including those that compaction has summarised. */
    getMessages(): Promise<ChatMessage[]>;
    /** One page of the current branch, and the index of its first message. A very large page has fewer messages. */
    getMessagePage(range?: MessageRange): Promise<{ messages: ChatMessage[]; start: number }>;
    /** Switches to the newest branch that contains this message. */
    switchBranch(messageId: string): Promise<void>;
    /** Creates a conversation with the messages up to `messageId`, or by default the whole current branch. */
    fork(messageId?: string): Promise<Conversation>;
    update(changes: ConversationChanges): Promise<void>;
    /** Stores a file and returns a content block that attaches it to a message. */
    upload(file: FileData, name?: string): Promise<ContentBlock>;
    clear(): Promise<void>;
    /** Turns an ephemeral conversation into a stored one. */
    save(): Promise<void>;
    delete(): Promise<void>;
  }

  interface MessageRange {
    /** The index before which the page ends, such as another page's `start`. By default, the end of the branch. */
    before?: number;
    limit?: number;
  }

  interface ChatOptions extends RequestOptions {
    /** Tools for this call only, in addition to the conversation's. */
    tools?: ToolDefinition[];
    signal?: AbortSignal;
    /** A JSON Schema. The reply is validated against it, and the parsed value is returned as `data`. */
    responseSchema?: object;
    /** How many times a reply that does not match `responseSchema` is sent back for correction, from 0 to 10. */
    repairAttempts?: number;
    /** Sends the text as it is, without parsing it as a command or skill. */
    literal?: boolean;
    /** Calls this skill regardless of the text. Ignored with `literal`, or if the content is an array of blocks. */
    skillCall?: { slug: string; params?: Record<string, unknown> };
    /** Blocks to send with the message. The text can still call a skill, which uses them as its input. */
    attachments?: ContentBlock[];
    /** Changes the model, for this turn and the later ones. */
    model?: string;
    /** Starts a branch after this message; "" starts one at the very beginning. */
    parentId?: string;
    /** How much of each tool result the model is sent; 100 KB by default. */
    maxToolResultBytes?: number;
  }

  interface RegenerateOptions extends Omit<ChatOptions, "literal" | "skillCall" | "attachments" | "parentId"> {
    /** The user message, or any message of the reply to it. By default, the last turn. */
    messageId?: string;
  }

  interface ToolDefinition {
    name: string;
    description?: string;
    /** A JSON Schema. If the arguments do not match it, the model gets an error and `handler` is not called. */
    parameters?: object;
    /**
     * A string goes to the model as it is, a `Blob` or a screenshot as an attachment, and anything else as JSON. See
     * also {@link ToolResultWithAttachments}.
     */
    // biome-ignore lint/suspicious/noExplicitAny: the schema, not the compiler, gives the arguments' types
    handler(args: any, signal: AbortSignal): unknown;
    /** Lets consecutive calls to tools that have this option run concurrently. */
    parallel?: boolean;
    /** The handler's timeout; five minutes by default. Exceeding it ends the turn with `tool_timeout`. */
    timeoutMs?: number;
  }

  /** The model sees `content`, and a vision model also the images. The files are stored, and arrive as `content_block` chunks. */
  interface ToolResultWithAttachments {
    content: string;
    attachments: { name?: string; mimeType?: string; data: FileData }[];
  }

  /** Keys include the slash. What a handler returns is the reply's `content`. */
  type Commands = Record<string, (args: string, conversation: Conversation) => unknown>;

  type Content = string | ContentBlock[];

  type ContentBlock =
    | { type: "text"; text: string }
    | { type: "image" | "file" | "audio"; attachmentId: string; mimeType: string; name?: string };

  interface ToolCall {
    id: string;
    name: string;
    /** JSON text. */
    arguments: string;
    status: "pending" | "running" | "completed" | "error";
    result?: string;
    attachments?: { id: string; type: "image" | "file" | "audio"; name: string; mimeType: string }[];
  }

  interface Usage {
    /** Includes cached tokens. */
    inputTokens: number;
    /** Includes reasoning. */
    outputTokens: number;
    cacheReadInputTokens?: number;
    cacheCreationInputTokens?: number;
  }

  type StopReason = "stop" | "tool_calls" | "length" | "refusal" | "content_filter" | "other";

  interface TurnResult {
    /** Summed over the turn. */
    usage: Usage;
    stopReason: StopReason;
    durationMs: number;
    messageId?: string;
    /** The validated reply, when `responseSchema` was given. */
    data?: unknown;
    /** Every response of the turn came from the cache: see `cacheTtlMs`. */
    cached?: boolean;
    warning?: string;
    command?: boolean;
  }

  interface ChatReply extends TurnResult {
    /** The model's output in the last round. */
    content: Content;
    thinking?: string;
    toolCalls?: ToolCall[];
  }

  type StreamChunk =
    | { type: "content_delta"; content: string; restoredValues?: string[] }
    /** With `responseSchema`: the round's value so far, which is not yet validated. */
    | { type: "data_delta"; data: unknown }
    | { type: "thinking_delta"; thinking: string; content: string }
    | { type: "tool_call" | "tool_call_complete"; toolCall: ToolCall }
    | { type: "content_block"; block: ContentBlock }
    | { type: "new_message" }
    | { type: "system_warning"; warning: string }
    | { type: "waiting"; reason: "rate_limit" | "retry" | "budget"; delayMs?: number }
    | ({ type: "done"; content?: string } & TurnResult)
    | ({ type: "error"; error: string } & FailureDetails)
    | {
        type: "sync";
        status: "running" | "done" | "error";
        streamingMessage?: { content: string; thinking: string; toolCalls: ToolCall[] };
        tasks: { id: string; subject: string; status: string; description?: string }[];
      };

  interface ChatMessage {
    id: string;
    role: "user" | "assistant" | "tool";
    content: Content;
    /** The masked values that were restored in a reply. Render them as literal text, not as Markdown. */
    restoredValues?: string[];
    /** What a skill call read from the page. */
    pageInputs?: { part: "text" | "selection" | "outline"; title: string; url: string; text: string }[];
    createtime: number;
    parentId?: string;
    /** This message and its alternatives, oldest first, where the conversation branches. */
    branches?: string[];
    thinking?: { content: string };
    toolCalls?: ToolCall[];
    toolCallId?: string;
    modelId?: string;
    usage?: Usage;
    durationMs?: number;
    stopReason?: StopReason;
    /** The error that ended the turn at this message. Any `content` is partial. */
    error?: string;
    errorCode?: ErrorCode;
    /** A user message that Margay sent for `repairAttempts`. */
    repair?: boolean;
  }

  interface Failure extends Error, FailureDetails {}

  interface FailureDetails {
    errorCode: ErrorCode;
    status?: number;
    /** The name of the rejected argument. */
    field?: string;
    usage?: Usage;
    /** The reply did not match `responseSchema`. `errorCode` is `api_error`. */
    schemaMismatch?: boolean;
    /** With `schemaMismatch`: the text of the last reply. */
    content?: string;
  }

  type ErrorCode =
    | "rate_limit"
    | "auth"
    | "tool_timeout"
    | "max_iterations"
    | "api_error"
    | "param_error"
    | "skill_unavailable"
    | "cancelled"
    | "interrupted"
    | "context_too_large"
    | "budget_exceeded"
    | "permission_denied"
    | "invalid_argument"
    | "storage_error"
    | "conversation_busy";
}
