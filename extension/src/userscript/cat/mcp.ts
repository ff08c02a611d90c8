import type { Client } from "../../protocol/client";

export function createMcpApi(client: Client): CAT.McpApi {
  const callOptions = { repeat: true } as const;
  const listServers = () => client.call("mcp.list", {}, callOptions);
  // The core forwards the server's response without validating it.
  const castServerResponse = <T>(response: Promise<unknown>) => response as Promise<T>;
  return {
    listServers,
    getServer: async (id) => (await listServers()).find((server) => server.id === id),
    addServer: (config) => client.call("mcp.add", config, callOptions),
    updateServer: (id, change) => client.call("mcp.update", { id, change }, callOptions),
    removeServer: async (id) => void (await client.call("mcp.remove", { id })),
    testConnection: async (id) => void (await client.call("mcp.test", { id }, callOptions)),
    listTools: (id) => client.call("mcp.listTools", { id }, callOptions),
    listResources: (id) => castServerResponse(client.call("mcp.listResources", { id }, callOptions)),
    readResource: (id, uri) => castServerResponse(client.call("mcp.readResource", { id, uri }, callOptions)),
    listPrompts: (id) => castServerResponse(client.call("mcp.listPrompts", { id }, callOptions)),
    getPrompt: (id, name, args = {}) =>
      castServerResponse(client.call("mcp.getPrompt", { id, name, args }, callOptions)),
  };
}
