// A test MCP server built on the official SDK.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { ListResourcesRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";

export const MCP_TOKEN = "mcp-secret-0123456789";
export const PIXEL_PNG_BASE64 =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

function createMcpServer() {
  const server = new McpServer({ name: "test", version: "1.0.0" });
  const createTextResult = (text) => ({ content: [{ type: "text", text }] });
  const addToolConfig = { description: "Adds", inputSchema: { a: z.number(), b: z.number() } };
  server.registerTool("math.add", addToolConfig, ({ a, b }) => createTextResult(String(a + b)));
  server.registerTool("draw", {}, () => ({
    content: [{ type: "image", data: PIXEL_PNG_BASE64, mimeType: "image/png" }],
  }));
  server.registerTool("fail", {}, () => ({ ...createTextResult(`${MCP_TOKEN} is out of paper`), isError: true }));
  server.registerTool("hang", {}, () => new Promise(() => {}));
  server.registerResource("one", "note://one", {}, ({ href }) => ({ contents: [{ uri: href, text: "First" }] }));
  server.server.setRequestHandler(ListResourcesRequestSchema, ({ params }) =>
    params?.cursor
      ? { resources: [{ name: "two", uri: "note://two" }] }
      : { resources: [{ name: "one", uri: "note://one" }], nextCursor: "more" },
  );
  server.registerPrompt("greet", { argsSchema: { who: z.string() } }, ({ who }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Hello, ${who}` } }],
  }));
  return server;
}

/** "/stream" uses sessions and responds with SSE; "/json" is stateless. Both require `MCP_TOKEN`. */
export async function startMcpServer() {
  const sessions = new Map();
  const requests = [];
  const httpServer = createServer(async (request, response) => {
    const body = request.method === "POST" ? await json(request) : undefined;
    requests.push({ method: body?.method ?? request.method, headers: request.headers });
    if (request.headers.authorization !== `Bearer ${MCP_TOKEN}`) return response.writeHead(401).end();
    const sessionId = request.headers["mcp-session-id"];
    if (sessionId && !sessions.has(sessionId)) return response.writeHead(404).end();
    let transport = sessions.get(sessionId);
    if (!transport) {
      const statefulOptions = {
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => sessions.set(id, transport),
      };
      transport = new StreamableHTTPServerTransport(
        request.url === "/json" ? { enableJsonResponse: true } : statefulOptions,
      );
      await createMcpServer().connect(transport);
    }
    await transport.handleRequest(request, response, body);
  });
  await once(httpServer.listen(0, "127.0.0.1"), "listening");
  return {
    requests,
    count: (method) => requests.filter((request) => request.method === method).length,
    url: (path, host = "mcp.test") => `http://${host}:${httpServer.address().port}${path}`,
    expireSessions: () => sessions.clear(),
    close() {
      httpServer.close();
      httpServer.closeAllConnections();
    },
  };
}
