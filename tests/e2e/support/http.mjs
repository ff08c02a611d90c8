import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/**
 * Starts an HTTP server on a free loopback port. `handleRequest(request, response)` receives the fully read request as
 * plain data: `{ method, url, host, path, query, headers, bytes, text, aborted }`.
 */
export async function startHttpServer(handleRequest) {
  const server = createServer({ noDelay: true }, async (incomingMessage, response) => {
    const bytes = await buffer(incomingMessage).catch(() => null);
    if (!bytes) return;
    const url = new URL(`http://${incomingMessage.headers.host}${incomingMessage.url}`);
    const request = {
      method: incomingMessage.method,
      url: url.href,
      host: url.hostname,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      headers: incomingMessage.headers,
      bytes,
      text: bytes.toString(),
      aborted: false,
    };
    response.on("close", () => {
      request.aborted = !response.writableEnded;
    });
    await handleRequest(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    port: server.address().port,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** Sends a string or byte `body` unchanged, and any other `body` as JSON. */
export function sendResponse(response, { status = 200, headers, body = "" }) {
  const isRawBody = typeof body === "string" || body instanceof Uint8Array;
  response.setHeader("content-type", isRawBody ? "text/plain; charset=utf-8" : "application/json");
  response.writeHead(status, headers).end(isRawBody ? body : JSON.stringify(body));
}
