// Connects each port to the core, which authenticates the caller.
import type { JsPort, PortConnection } from "#core";
import { type BinaryFrame, createChunkListener, type Frame, postInChunks } from "../protocol/frames";
import { addCrashListener, withCore } from "./core";

const connectionsByPort = new Map<chrome.runtime.Port, PortConnection | undefined>();

function postToPort(port: chrome.runtime.Port, message: string | BinaryFrame): void {
  try {
    if (typeof message === "string") postInChunks(port, message);
    else port.postMessage(message);
  } catch {
    // The client has disconnected, so its calls must be cancelled.
    port.disconnect();
    closeConnection(port);
  }
}

function closeConnection(port: chrome.runtime.Port): void {
  withCore(() => {
    connectionsByPort.get(port)?.free();
    connectionsByPort.delete(port);
  });
}

function acceptPort(port: chrome.runtime.Port): void {
  withCore((core) => {
    const sink: JsPort = {
      post: (text) => postToPort(port, text),
      // `bytes` is a view of the core's whole memory, all of which would be cloned.
      postBytes: (id, bytes) => postToPort(port, { id, binary: bytes.slice() }),
      postBlob: (id, bytes) => postToPort(port, { id, binary: new Blob([bytes]) }),
    };
    connectionsByPort.set(port, core.connect(sink, JSON.stringify(port.sender), port.name));
  });
  port.onMessage.addListener(
    createChunkListener(
      (text) => withCore(() => connectionsByPort.get(port)?.receive(text)),
      (blob) => blob instanceof Blob && withCore(() => connectionsByPort.get(port)?.attach_blob(blob)),
    ),
  );
  port.onDisconnect.addListener(() => {
    // Reading `lastError` suppresses the error that is logged when a page enters the back/forward cache.
    void chrome.runtime.lastError;
    closeConnection(port);
  });
}

export function acceptPorts(): void {
  chrome.runtime.onConnect.addListener(acceptPort);
  // Firefox has this event only once the user has allowed user scripts.
  const acceptUserScriptPorts = () => chrome.runtime.onUserScriptConnect?.addListener(acceptPort);
  acceptUserScriptPorts();
  chrome.permissions.onAdded.addListener(acceptUserScriptPorts);

  addCrashListener(() => {
    for (const port of connectionsByPort.keys()) {
      postToPort(port, JSON.stringify([{ crashed: true }] satisfies Frame[]));
      port.disconnect();
    }
    connectionsByPort.clear();
  });
}
