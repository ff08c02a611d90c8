import { useEffect, useMemo, useRef } from "preact/hooks";
import { core } from "../protocol/page";
import { OWNER, useAsync } from "../ui";
import { getConversationPath } from "./conversation-ref";
import { Thread } from "./thread";

/**
 * Returns the thread that `path` identifies, and keeps it up to date; see `getConversationPath`. `redirect` is called
 * when a new thread gets its id, and to remove an applied search query. The thread instance is unchanged in both cases.
 */
export function useThread([owner = OWNER, id, query]: readonly string[], redirect: (path: string[]) => void): Thread {
  const threadRef = useRef<Thread>(undefined);
  const thread = useMemo(() => {
    const isSameThread = threadRef.current?.owner === owner && threadRef.current.id.peek() === id;
    return threadRef.current && isSameThread ? threadRef.current : new Thread({ owner, id });
  }, [owner, id]);
  threadRef.current = thread;

  const createdId = thread.id.value;
  useEffect(() => {
    if (createdId !== id) redirect(getConversationPath(thread.locator));
  }, [createdId]);

  useEffect(() => {
    if (!query) return;
    thread.revealMatch(query).catch((error) => thread.showError(error));
    redirect(getConversationPath(thread.locator));
  }, [thread, query]);

  const { refresh } = useAsync(() => thread.refresh(), [thread]);
  useEffect(() => core.watch("conversations", refresh), [refresh]);
  return thread;
}
