import { ChevronLeft, ChevronRight } from "lucide-preact";
import { useRef } from "preact/hooks";
import type { ChatMessage } from "../protocol/generated";
import { IconButton } from "../ui";
import { t } from "./i18n";
import { createElementAnchor } from "./scroll-anchor";
import type { Thread } from "./thread";

/** Switches between a message's sibling branches, if it has any. */
export function BranchSwitcher({ thread, message: { id, branches } }: { thread: Thread; message: ChatMessage }) {
  const container = useRef<HTMLSpanElement>(null);
  if (!branches) return null;
  const index = branches.indexOf(id);
  const getButtonProps = (targetId: string | undefined) => ({
    small: true,
    disabled: !targetId || thread.state.value !== "idle",
    onClick() {
      if (container.current) thread.scrollAnchor.value = createElementAnchor(container.current);
      return targetId && thread.switchBranch(id, targetId);
    },
  });
  return (
    <span ref={container} class="chat-branches">
      <IconButton icon={ChevronLeft} label={t("chatPreviousBranch")} {...getButtonProps(branches[index - 1])} />
      {`${index + 1} / ${branches.length}`}
      <IconButton icon={ChevronRight} label={t("chatNextBranch")} {...getButtonProps(branches[index + 1])} />
    </span>
  );
}
