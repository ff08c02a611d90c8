/**
 * Returns a `site.route` handler that implements a minimal MCP server, for responses that the SDK cannot produce.
 * `methods` maps a JSON-RPC method to a function `(params, request)` that returns its result.
 */
export const createMinimalMcpHandler = (methods) => (request) => {
  if (request.method !== "POST") return { status: 405 };
  const { id, method, params } = JSON.parse(request.text);
  if (id === undefined) return { status: 202 };
  if (method === "server/discover") return { status: 400 };
  const initialize = ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {}, resources: {}, prompts: {} },
    serverInfo: { name: "plain", version: "1" },
  });
  return { body: { jsonrpc: "2.0", id, result: { initialize, ...methods }[method](params, request) } };
};
