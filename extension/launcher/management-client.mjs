// Sends management requests to the extension's worker from Node.js, through an extension page.

/** @typedef {{ errorCode: string, message: string, status?: number, extra?: unknown }} PortError */
/** @typedef {{ result?: any, error?: PortError, events: unknown[] }} PortResponse */

/**
 * Posts `request` on a new port and waits for its response. Evaluated in an extension page.
 * @param {string} request
 * @returns {Promise<string>} a PortResponse, as JSON
 */
function postRequest(request) {
  return new Promise((resolve) => {
    const port = chrome.runtime.connect();
    /** @type {unknown[]} */
    const events = [];
    let batch = "";
    port.onMessage.addListener((text) => {
      // A long batch arrives in chunks with a one-character prefix: see src/protocol/frames.ts.
      batch += text[0] === "[" ? text : text.slice(1);
      if (text[0] === "+") return;
      const frames = JSON.parse(batch);
      batch = "";
      for (const frame of frames) {
        if (frame.id !== 1) continue;
        if ("event" in frame) {
          events.push(frame.event);
        } else {
          port.disconnect();
          resolve(JSON.stringify({ ...frame, events }));
        }
      }
    });
    port.onDisconnect.addListener(() => {
      const message = chrome.runtime.lastError?.message ?? "The worker closed the port before responding.";
      resolve(JSON.stringify({ error: { errorCode: "interrupted", message }, events }));
    });
    port.postMessage(request);
  });
}

/**
 * Sends one management request. An error response rejects with an Error that has the PortError's fields.
 * @param {Pick<import("playwright-core").Page, "evaluate">} page one of the extension's own pages
 * @param {string} method
 * @param {unknown} [params]
 * @param {{ as?: string, events?: unknown[] }} [options] `as` is the id of a script to act as; `events` receives the events
 */
export async function sendRequest(page, method, params = {}, { as, events } = {}) {
  /** @type {PortResponse} */
  const response = JSON.parse(await page.evaluate(postRequest, JSON.stringify({ id: 1, method, params, as })));
  for (const event of response.events) events?.push(event);
  if (response.error) throw Object.assign(new Error(response.error.message), response.error);
  return response.result;
}
