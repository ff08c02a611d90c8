import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { ChatMessage } from "../protocol/generated";
import { Button } from "../ui";
import { AssistantMessage } from "./assistant-message";
import { t } from "./i18n";
import { createElementAnchor, useScrollAnchor } from "./scroll-anchor";
import { SearchPattern } from "./search-match";
import type { Thread } from "./thread";
import { UserMessage } from "./user-message";

interface MessageTurn {
  /** The branch index of the turn's first message. */
  messageIndex: number;
  userMessage?: ChatMessage;
  rounds: ChatMessage[];
}

function groupIntoTurns(messages: readonly ChatMessage[], startIndex: number): MessageTurn[] {
  const turns: MessageTurn[] = [];
  for (const [index, message] of messages.entries()) {
    const isUserMessage = message.role === "user";
    if (isUserMessage || index === 0)
      turns.push({ messageIndex: startIndex + index, userMessage: isUserMessage ? message : undefined, rounds: [] });
    // A tool's result is shown with its call.
    if (message.role === "assistant") turns.at(-1)?.rounds.push(message);
  }
  return turns;
}

interface TurnProps {
  thread: Thread;
  turn: MessageTurn;
  isStreaming: boolean;
  /** Set if the turn contains the search match. */
  pattern?: RegExp;
}

/** Memoized by message identity, so that a delta re-renders only one turn. */
function TurnView({ thread, turn: { userMessage, rounds }, isStreaming, pattern }: TurnProps) {
  return useMemo(
    () => (
      <div class="chat-turn" data-has-match={pattern && ""}>
        <SearchPattern.Provider value={pattern}>
          {userMessage && <UserMessage thread={thread} message={userMessage} />}
          <AssistantMessage thread={thread} rounds={rounds} isStreaming={isStreaming} />
        </SearchPattern.Provider>
      </div>
    ),
    [thread, userMessage, rounds[0], rounds.at(-1), isStreaming, pattern],
  );
}

export function MessageList({ thread }: { thread: Thread }) {
  const { messages, start: startIndex, hasLater } = thread.page.value;
  const isBusy = thread.state.value === "busy";
  const turns = groupIntoTurns(messages, startIndex);
  const scroller = useRef<HTMLDivElement>(null);
  const anchor = thread.scrollAnchor.value;
  const match = anchor && "pattern" in anchor ? anchor : undefined;
  const matchTurn = match && turns.findLast(({ messageIndex }) => messageIndex <= match.messageIndex);
  useScrollAnchor(scroller, anchor);

  function handleLoadLater({ currentTarget }: MouseEvent) {
    const lastTurn = (currentTarget as Element).previousElementSibling;
    if (lastTurn) thread.scrollAnchor.value = createElementAnchor(lastTurn);
    return thread.loadNextPage();
  }

  useLayoutEffect(() => {
    // With column-reverse, offset 0 is the bottom, where the view stays while the response streams.
    if (isBusy) scroller.current?.scrollTo({ top: 0 });
  }, [isBusy]);

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <div ref={scroller} class="chat-scroller" role="log" aria-label={t("chatMessages")} tabIndex={0}>
      <div class="chat-column">
        {startIndex > 0 && (
          <Button small class="chat-more" onClick={() => thread.loadPreviousPage()}>
            {t("chatEarlier")}
          </Button>
        )}
        {turns.map((turn) => (
          <TurnView
            key={turn.messageIndex}
            thread={thread}
            turn={turn}
            isStreaming={isBusy && turn === turns.at(-1)}
            pattern={turn === matchTurn ? match?.pattern : undefined}
          />
        ))}
        {hasLater && (
          <Button small class="chat-more" onClick={handleLoadLater}>
            {t("chatLater")}
          </Button>
        )}
      </div>
    </div>
  );
}
