declare namespace CAT {
  interface Agent {
    mcp: McpApi;
  }

  /** The user's MCP servers. Stored conversations are offered the tools of every enabled one. */
  interface McpApi {
    listServers(): Promise<McpServer[]>;
    getServer(id: string): Promise<McpServer | undefined>;
    /** Prompts the user. Adding the same server again returns the existing one. */
    addServer(config: McpServerConfig): Promise<McpServer>;
    /** Prompts the user. Changing the origin deletes the token and headers, unless `change` includes them. */
    updateServer(id: string, change: Partial<McpServerConfig>): Promise<McpServer>;
    /** Prompts the user. */
    removeServer(id: string): Promise<void>;
    /** Rejects with the reason if the server cannot be used. */
    testConnection(id: string): Promise<void>;
    listTools(id: string): Promise<McpTool[]>;
    /**
     * Like `readResource` and `getPrompt`, it prompts the user, unless this script added the server and the user has
     * not signed in to it.
     */
    listResources(id: string): Promise<McpResource[]>;
    readResource(id: string, uri: string): Promise<{ contents: McpResourceContent[] }>;
    listPrompts(id: string): Promise<McpPrompt[]>;
    getPrompt(id: string, name: string, args?: Record<string, string>): Promise<McpPromptMessage[]>;
  }

  interface McpServerConfig {
    name: string;
    /** A Streamable HTTP endpoint. */
    url: string;
    /** Sent as a bearer token, and never returned. */
    apiKey?: string;
    /** The values are never returned. */
    headers?: Record<string, string>;
    enabled?: boolean;
  }

  interface McpServer {
    id: string;
    name: string;
    /** Omits the query and any path segment that looks like a token, unless this script added the server. */
    url: string;
    enabled: boolean;
    hasApiKey: boolean;
    /** The state of the user's OAuth sign-in. Absent if the server has not asked for one. */
    signIn?: "required" | "active";
    headerNames: string[];
    /** From the cached tool list. */
    toolNames: string[];
    /** Why the last attempt to list the tools failed. */
    error?: string;
    createtime: number;
    updatetime: number;
  }

  interface McpTool {
    serverId: string;
    name: string;
    /** Its name for the model and in `builtinTools`: `mcp_{serverId}_{name}`, sanitised for providers. */
    agentName: string;
    description: string;
    inputSchema: Record<string, unknown>;
  }

  interface McpResource {
    serverId: string;
    uri: string;
    name: string;
    description?: string;
    mimeType?: string;
  }

  interface McpResourceContent {
    uri: string;
    mimeType?: string;
    text?: string;
    /** In base64. */
    blob?: string;
  }

  interface McpPrompt {
    serverId: string;
    name: string;
    description?: string;
    arguments?: { name: string; description?: string; required?: boolean }[];
  }

  interface McpPromptMessage {
    role: "user" | "assistant";
    content:
      | { type: "text"; text: string }
      | { type: "image" | "audio"; data: string; mimeType: string }
      | { type: "resource"; resource: McpResourceContent };
  }
}
