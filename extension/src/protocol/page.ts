// The core client of the extension's own pages.
import { Client } from "./client";
import { TOPIC_CHANNEL } from "./frames";

class PageClient extends Client {
  /** Calls `listener` whenever the core publishes a change to `topic`. This opens no port, so the worker can stop. */
  watch(topic: string, listener: () => void): () => void {
    const channel = new BroadcastChannel(TOPIC_CHANNEL);
    channel.onmessage = ({ data }) => (data === topic || data === "*") && listener();
    return () => channel.close();
  }
}

export const core = new PageClient(() => chrome.runtime.connect());
