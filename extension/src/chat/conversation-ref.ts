/** Identifies a conversation. Without `id` it is a new conversation, which its first message creates. */
export interface ConversationLocator {
  owner: string;
  id?: string;
}

/** The core reads the same query string from this page's URL, and then stores nothing. */
export const isPrivate = location.search === "?private";

export const getConversationKey = ({ owner, id = "" }: ConversationLocator) => `conversation:${owner}/${id}`;

/** Returns the URL path segments for a conversation, and for the search `query` whose match it scrolls to. */
export const getConversationPath = ({ owner, id }: ConversationLocator, query?: string) =>
  id === undefined ? [] : [owner, id, ...(query ? [query] : [])];
