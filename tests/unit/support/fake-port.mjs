/** A `chrome.runtime.Port` for which the test acts as the core. */
export class FakePort {
  /** The client's messages: each text parsed as JSON, and each Blob as it is. */
  requests = [];
  #messageListeners = [];
  #disconnectListeners = [];
  onMessage = { addListener: (listener) => this.#messageListeners.push(listener) };
  onDisconnect = { addListener: (listener) => this.#disconnectListeners.push(listener) };

  postMessage(message) {
    this.requests.push(typeof message === "string" ? JSON.parse(message) : message);
  }

  sendMessage(message) {
    for (const listener of this.#messageListeners) listener(message);
  }

  sendFrames(...frames) {
    this.sendMessage(JSON.stringify(frames));
  }

  /** Simulates the termination of the service worker. */
  disconnect() {
    for (const listener of this.#disconnectListeners) listener();
  }
}

/** Returns a `connect` function for a client, and the ports that it has opened. */
export function createConnector() {
  const ports = [];
  const connect = () => {
    ports.push(new FakePort());
    return ports.at(-1);
  };
  return { connect, ports };
}
