import type { Attachment, ContentBlock, MessageContent, PageContext } from "../protocol/generated";
import { parseContext } from "./page-context";

/** Splits `content` into text and attachments. `attachmentBlocks` has the blocks of both `files` and `contexts`. */
export function splitContent(content: MessageContent) {
  const texts: string[] = [];
  const files: Attachment[] = [];
  const contexts: PageContext[] = [];
  const attachmentBlocks: ContentBlock[] = [];
  if (typeof content === "string") return { text: content, files, contexts, attachmentBlocks };
  for (const block of content) {
    const context = block.type === "text" ? parseContext(block.text) : undefined;
    if (context) contexts.push(context);
    else if (block.type === "text") texts.push(block.text);
    else files.push(block);
    if (context || block.type !== "text") attachmentBlocks.push(block);
  }
  return { text: texts.join("\n"), files, contexts, attachmentBlocks };
}

/** An Enter that confirms an input method's candidate belongs to the input method. */
export const isComposing = (event: KeyboardEvent) => event.isComposing || event.keyCode === 229;

export const isSendKey = (event: KeyboardEvent) => event.key === "Enter" && !event.shiftKey && !isComposing(event);
