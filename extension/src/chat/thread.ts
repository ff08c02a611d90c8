// The view state of one open conversation: its loaded messages and active turn. It uses the same API as scripts.

import { batch, signal } from "@preact/signals";
import { CHAT_SYSTEM_PROMPT } from "../protocol/constants";
import { type Conversation, createConversationApi } from "../protocol/conversation";
import type { MargayError } from "../protocol/errors";
import type { ChatMessage, ErrorCode } from "../protocol/generated";
import { core } from "../protocol/page";
import { getErrorMessage, OWNER, translateMessage } from "../ui";
import { splitContent } from "./content";
import { type ConversationLocator, isPrivate } from "./conversation-ref";
import { Draft } from "./draft";
import { t } from "./i18n";
import type { ScrollAnchor } from "./scroll-anchor";
import { createSearchPattern } from "./search-match";
import { applyChunk, createPlaceholderMessage } from "./streaming-message";

const PAGE_SIZE = 30;
/** Deltas that arrive within this interval are rendered together. */
const RENDER_INTERVAL_MS = 30;

export interface StatusMessage {
  text: string;
  isError?: boolean;
  code?: ErrorCode;
  action?: { label: string; run: () => Promise<void> };
}

/** A contiguous range of the current branch. */
interface MessageRange {
  messages: readonly ChatMessage[];
  /** The index of the first message on the branch. */
  start: number;
  /** The branch continues after the last message. */
  hasLater?: boolean;
}

type ChunkStream = AsyncIterable<CAT.StreamChunk>;

export class Thread {
  readonly owner: string;
  readonly id = signal<string>();
  readonly title = signal("");
  /** If unset, a new conversation uses the default model. */
  readonly modelId = signal<string>();
  readonly state = signal<"loading" | "missing" | "idle" | "busy">("idle");
  readonly page = signal<MessageRange>({ messages: [], start: 0 });
  /** The position that the message list keeps in view. If unset, it stays at the bottom. */
  readonly scrollAnchor = signal<ScrollAnchor>();
  /** Displayed above the input: a command's output, or the reason that sending failed. */
  readonly statusMessage = signal<StatusMessage>();
  /** Settles once the stored messages are loaded. */
  readonly initialLoad: Promise<void>;
  #conversation: Conversation | undefined;
  #abortController = new AbortController();
  #loadCount = 0;

  constructor({ owner, id }: ConversationLocator) {
    this.owner = owner;
    this.id.value = id;
    this.initialLoad = id === undefined ? Promise.resolve() : this.#openConversation(id);
  }

  get locator(): ConversationLocator {
    return { owner: this.owner, id: this.id.value };
  }

  get draft(): Draft {
    return Draft.getOrCreate(this.locator);
  }

  /** Returns whether the message was accepted. If not, `statusMessage` has the reason. */
  async send(content: CAT.Content, files: readonly File[] = []): Promise<boolean> {
    if (this.page.value.hasLater) await this.#loadMessages();
    return this.#runTurn(this.page.value.messages, content, async (conversation, options) => {
      const uploaded = await Promise.all(files.map((file) => conversation.upload(file)));
      // A skill call is recognized only in string content, not in content blocks.
      const { text, attachmentBlocks } = splitContent(content);
      return conversation.chatStream(text, { ...options, attachments: [...attachmentBlocks, ...uploaded] });
    });
  }

  edit(userMessage: ChatMessage, content: CAT.Content): Promise<boolean> {
    const { text, attachmentBlocks } = splitContent(content);
    return this.#runTurn(this.#getMessagesBefore(userMessage), content, (conversation, options) =>
      conversation.chatStream(text, {
        ...options,
        attachments: attachmentBlocks,
        parentId: userMessage.parentId ?? "",
      }),
    );
  }

  /** `assistantMessage` is the first message after the user message. */
  async regenerate(assistantMessage: ChatMessage): Promise<void> {
    await this.#runTurn(this.#getMessagesBefore(assistantMessage), undefined, (conversation, options) =>
      conversation.regenerateStream({ ...options, messageId: assistantMessage.id }),
    );
  }

  async stop(): Promise<void> {
    this.#abortController.abort();
    await this.#conversation?.stop();
  }

  /** Shows the branch through `targetId` in place of its sibling `currentId`. */
  async switchBranch(currentId: string, targetId: string): Promise<void> {
    const { messages, start } = this.page.value;
    await this.#conversation?.switchBranch(targetId);
    await this.#loadAround(start + messages.findIndex(({ id }) => id === currentId));
  }

  /** Scrolls to the best match of a search for `query`. */
  async revealMatch(query: string): Promise<void> {
    await this.initialLoad;
    const conversation = this.#conversation;
    if (!conversation) return;
    const request = { conversation: { id: conversation.id }, query };
    const match = await core.call("history.findMatch", request, { as: this.owner, repeat: true });
    if (!match) return;
    const showMatch = async () => {
      this.statusMessage.value = undefined;
      if (!match.isOnCurrentBranch) await conversation.switchBranch(match.messageId);
      if (this.state.value === "idle") await this.#loadAround(match.index);
      this.scrollAnchor.value = { messageIndex: match.index, pattern: createSearchPattern(query) };
    };
    if (match.isOnCurrentBranch || this.owner === OWNER) return showMatch();
    // The current branch decides what the script sends next, which opening a result must not change.
    this.statusMessage.value = {
      text: t("chatMatchOnOtherBranch"),
      action: { label: t("chatShowMatch"), run: showMatch },
    };
  }

  /** Empties a private window's chat, whose only copy is in this page. Returns a function that restores it. */
  detachConversation(): () => Promise<void> {
    const conversation = this.#conversation;
    this.#attachConversation(undefined);
    return async () => {
      if (this.#conversation) throw new Error(t("chatHasNewMessages"));
      this.#attachConversation(conversation);
      await this.#loadMessages();
    };
  }

  #attachConversation(conversation: Conversation | undefined): void {
    const input = this.draft.take();
    this.#conversation = conversation;
    batch(() => {
      this.id.value = conversation?.id;
      this.title.value = "";
      this.page.value = { messages: [], start: 0 };
    });
    this.draft.restoreInput(input);
  }

  async setModel(model: string): Promise<void> {
    await this.#conversation?.update({ model });
    this.modelId.value = model;
  }

  async loadPreviousPage(): Promise<void> {
    const previousPage = await this.#conversation?.getMessagePage({ before: this.page.value.start, limit: PAGE_SIZE });
    const { messages } = this.page.value;
    if (!previousPage || previousPage.messages.at(-1)?.id !== messages[0]?.parentId) return;
    this.page.value = {
      ...this.page.value,
      messages: [...previousPage.messages, ...messages],
      start: previousPage.start,
    };
  }

  async loadNextPage(): Promise<void> {
    const { messages, start } = this.page.value;
    await this.#loadMessages(this.page.value, start + messages.length + PAGE_SIZE);
    await this.refresh();
  }

  /** Reloads changes made by a script or another page. */
  async refresh(): Promise<void> {
    const id = this.id.value;
    if (id === undefined || isPrivate || ["loading", "busy"].includes(this.state.value)) return;
    const loadCount = this.#loadCount;
    const [storedConversation, isRunning] = await Promise.all([
      createConversationApi(core, this.owner).get(id),
      core.call("history.isRunning", { id }, { as: this.owner, repeat: true }),
    ]);
    if (loadCount !== this.#loadCount) return;
    this.#conversation = storedConversation ?? undefined;
    if (!storedConversation) {
      this.state.value = "missing";
      return;
    }
    // Its deletion may have been undone.
    this.state.value = "idle";
    const { messages, start, hasLater } = this.page.value;
    await this.#loadMessages(this.page.value, hasLater ? start + messages.length : undefined);
    // Attaching also resumes an interrupted turn, and one that keeps failing would publish a change each time.
    if (isRunning) this.#startAttach();
  }

  showError(error: unknown): void {
    this.statusMessage.value = { text: getErrorMessage(error), isError: true, code: (error as MargayError).errorCode };
  }

  async #openConversation(id: string): Promise<void> {
    this.state.value = "loading";
    try {
      this.#conversation = (await createConversationApi(core, this.owner).get(id)) ?? undefined;
      await this.#loadMessages();
    } catch (error) {
      this.showError(error);
    }
    this.state.value = this.#conversation ? "idle" : "missing";
    this.#startAttach();
  }

  #startAttach(): void {
    if (this.state.value === "idle" && !this.page.value.hasLater)
      this.#attachToTurn().catch((error) => this.showError(error));
  }

  /** Attaches to a turn that another view or a script is running. */
  async #attachToTurn(): Promise<void> {
    const chunks = (await this.#conversation?.attach())?.[Symbol.asyncIterator]();
    const syncChunk: CAT.StreamChunk | undefined = (await chunks?.next())?.value;
    if (!chunks || syncChunk?.type !== "sync" || this.state.value !== "idle") return;
    const { messages } = this.page.value;
    const last = messages.findLast(({ role }) => role !== "tool");
    if (syncChunk.status !== "running") {
      // It may have ended just after the messages were read.
      if (last?.role === "user" || last?.toolCalls) await this.#loadMessages();
      return;
    }
    // An assistant message is stored before its tools run, so the current round may be displayed already.
    const runningCallId = syncChunk.streamingMessage?.toolCalls[0]?.id;
    const retainedMessages =
      runningCallId && last?.toolCalls?.[0]?.id === runningCallId ? this.#getMessagesBefore(last) : messages;
    await this.#runTurn(retainedMessages, undefined, async () => ({ [Symbol.asyncIterator]: () => chunks }), syncChunk);
    // The next turn may have started while this one was rendered.
    await this.refresh();
  }

  #getMessagesBefore(message: ChatMessage): readonly ChatMessage[] {
    const { messages } = this.page.value;
    const index = messages.findIndex(({ id }) => id === message.id);
    return index < 0 ? messages : messages.slice(0, index);
  }

  async #createConversation(): Promise<Conversation> {
    const options = {
      system: CHAT_SYSTEM_PROMPT,
      model: this.modelId.value,
      background: true,
      skills: "auto",
    } as const;
    this.#conversation = await createConversationApi(core, this.owner).create(options);
    const pendingInput = this.draft.take();
    this.id.value = this.#conversation.id;
    this.draft.restoreInput(pendingInput);
    return this.#conversation;
  }

  async #runTurn(
    retainedMessages: readonly ChatMessage[],
    userContent: CAT.Content | undefined,
    startStream: (conversation: Conversation, options: CAT.ChatOptions) => Promise<ChunkStream>,
    firstChunk: CAT.StreamChunk = { type: "new_message" },
  ): Promise<boolean> {
    const originalPage = this.page.value;
    const baseMessages =
      userContent === undefined
        ? retainedMessages
        : [...retainedMessages, createPlaceholderMessage("user", userContent)];
    this.#abortController = new AbortController();
    this.#loadCount++;
    this.statusMessage.value = undefined;
    this.scrollAnchor.value = undefined;
    this.state.value = "busy";
    let finalChunk: CAT.StreamChunk | undefined;
    try {
      finalChunk = await this.#renderStream(baseMessages, firstChunk, async () => {
        const conversation = this.#conversation ?? (await this.#createConversation());
        return startStream(conversation, { signal: this.#abortController.signal });
      });
      await this.#loadMessages(originalPage);
    } catch (error) {
      this.page.value = originalPage;
      this.showError(error);
    }
    this.state.value = "idle";
    const { messages } = this.page.value;
    const isStored = messages.at(-1)?.id !== originalPage.messages.at(-1)?.id;
    if (finalChunk?.type === "done") {
      const text = finalChunk.command ? finalChunk.content : finalChunk.warning;
      if (text) this.statusMessage.value = { text: text.split("\n").map(translateMessage).join("\n") };
    } else if (finalChunk?.type === "error" && !(isStored && messages.at(-1)?.error)) {
      const text = finalChunk.errorCode === "cancelled" ? t("chatStopped") : finalChunk.error;
      this.statusMessage.value = { text, isError: finalChunk.errorCode !== "cancelled", code: finalChunk.errorCode };
    }
    return finalChunk?.type === "done" || isStored;
  }

  /** Renders a turn as it streams, and returns its last chunk. It reads to the end even after the view is unmounted. */
  async #renderStream(
    baseMessages: readonly ChatMessage[],
    firstChunk: CAT.StreamChunk,
    startStream: () => Promise<ChunkStream>,
  ) {
    let assistantMessages = applyChunk([], firstChunk);
    let renderedCount = 0;
    let timer: number | undefined;
    const renderMessages = () => {
      const { messages, start } = this.page.value;
      // A previous page of messages may have been prepended since the last render.
      const completedMessages = renderedCount > 0 ? messages.slice(0, -renderedCount) : baseMessages;
      this.page.value = { messages: [...completedMessages, ...assistantMessages], start };
      renderedCount = assistantMessages.length;
      timer = undefined;
    };
    renderMessages();
    let last: CAT.StreamChunk | undefined;
    for await (last of await startStream()) {
      assistantMessages = applyChunk(assistantMessages, last);
      timer ??= setTimeout(renderMessages, RENDER_INTERVAL_MS);
    }
    clearTimeout(timer);
    return last;
  }

  #loadAround(messageIndex: number): Promise<void> {
    return this.#loadMessages(this.page.value, messageIndex + PAGE_SIZE / 2);
  }

  /**
   * Loads the messages before `endIndex`, by default the end of the branch. It keeps the preceding messages of
   * `currentPage` if they are still ancestors of the loaded ones.
   */
  async #loadMessages(currentPage = this.page.value, endIndex?: number): Promise<void> {
    const loadId = ++this.#loadCount;
    const conversation = this.#conversation;
    if (!conversation) return;
    // One more message shows whether the branch continues.
    const range = endIndex === undefined ? { limit: PAGE_SIZE } : { before: endIndex + 1, limit: PAGE_SIZE + 1 };
    const loadedPage = await conversation.getMessagePage(range);
    if (loadId !== this.#loadCount) return;
    const hasLater = loadedPage.start + loadedPage.messages.length === range.before;
    if (hasLater && loadedPage.messages.length > 1) loadedPage.messages.pop();
    const precedingMessages = currentPage.messages.slice(
      0,
      currentPage.messages.findIndex(({ id }) => id === loadedPage.messages[0]?.parentId) + 1,
    );
    batch(() => {
      this.page.value = {
        messages: [...precedingMessages, ...loadedPage.messages],
        start: loadedPage.start - precedingMessages.length,
        hasLater,
      };
      this.title.value = conversation.title;
      this.modelId.value = conversation.modelId;
    });
  }
}
