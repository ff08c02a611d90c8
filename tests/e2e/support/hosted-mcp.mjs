// An MCP server that supports only protocol version 2026-07-28, and an authorization server, both built on the official
// SDK. Version 2 of the SDK has no authorization server, so that one is from version 1.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { InvalidGrantError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { createOAuthMetadata, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import {
  createMcpHandler,
  getOAuthProtectedResourceMetadataUrl,
  McpServer,
  OAuthError,
  OAuthErrorCode,
  oauthMetadataResponse,
  originValidationResponse,
  requireBearerAuth,
  requireScopes,
} from "@modelcontextprotocol/server";
import { z } from "zod";

async function listenOnLoopback(handler) {
  const httpServer = createServer(handler);
  await once(httpServer.listen(0, "127.0.0.1"), "listening");
  const close = () => httpServer.close().closeAllConnections();
  return { port: httpServer.address().port, close };
}

function createMcpServer({ authInfo }) {
  const server = new McpServer({ name: "hosted", version: "1.0.0" });
  const createTextResult = (text) => ({ content: [{ type: "text", text }] });
  const inputSchema = z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) });
  server.registerTool("query", { inputSchema }, ({ region }) => ({
    ...createTextResult("1 row"),
    structuredContent: { region },
  }));
  server.registerTool("echo_token", {}, () => createTextResult(`token ${authInfo?.token}`));
  server.registerTool("write", { scopeChallenge: requireScopes("write") }, () => createTextResult("written"));
  server.registerResource("one", "note://one", {}, ({ href }) => ({ contents: [{ uri: href, text: "First" }] }));
  return server;
}

/** Serves "/mcp", to which "/moved" redirects. With `authorizationServer`, it requires one of its tokens. */
export async function startHostedMcpServer(authorizationServer) {
  const mcpHandler = createMcpHandler(createMcpServer, { legacy: "reject" });
  const requests = [];
  async function handleRequest(request) {
    const { pathname, origin } = new URL(request.url);
    requests.push(request);
    const originError = originValidationResponse(request, []);
    if (originError) return originError;
    if (pathname === "/moved") return Response.redirect(`${origin}/mcp`, 307);
    if (!authorizationServer) return mcpHandler.fetch(request);
    const resourceServerUrl = new URL("/mcp", origin);
    const metadata = oauthMetadataResponse(request, {
      oauthMetadata: authorizationServer.metadata,
      resourceServerUrl,
    });
    if (metadata) return metadata;
    const authInfo = await requireBearerAuth({
      verifier: authorizationServer,
      requiredScopes: ["read"],
      expectedResource: resourceServerUrl,
      resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(resourceServerUrl),
    })(request);
    return authInfo instanceof Response ? authInfo : mcpHandler.fetch(request, { authInfo });
  }
  const { port, close } = await listenOnLoopback(toNodeHandler({ fetch: handleRequest }));
  return { requests, close, url: (path, host = "127.0.0.1") => `http://${host}:${port}${path}` };
}

/**
 * Its consent page submits its form once `server.getConsent()` resolves: `true` grants access, and `false` denies it.
 * Each refresh token is valid once.
 */
export async function startAuthorizationServer() {
  const app = createMcpExpressApp();
  const { port, close } = await listenOnLoopback(app);
  const issuerUrl = new URL(`http://localhost:${port}/`);
  const [clients, authorizations, accessTokens, refreshTokens] = [new Map(), new Map(), new Map(), new Map()];

  /** Consumes the code or refresh token `key` of `grants`. */
  function issueTokens(grants, key, client, resource) {
    const grant = grants.get(key);
    if (grant?.clientId !== client.client_id || grant.resource.href !== resource?.href) {
      throw new InvalidGrantError("Unknown grant");
    }
    grants.delete(key);
    const [accessToken, refreshToken] = [`secret-${randomUUID()}`, `secret-${randomUUID()}`];
    accessTokens.set(accessToken, { ...grant, token: accessToken, expiresAt: Date.now() / 1000 + 3600 });
    refreshTokens.set(refreshToken, grant);
    server.issuedCount += 1;
    return { access_token: accessToken, refresh_token: refreshToken, token_type: "Bearer", expires_in: 3600 };
  }

  const provider = {
    clientsStore: {
      getClient: (id) => clients.get(id),
      registerClient: (client) => clients.set(client.client_id, client).get(client.client_id),
    },
    authorize(client, params, response) {
      const code = randomUUID();
      authorizations.set(code, { ...params, clientId: client.client_id });
      response.set("content-security-policy", `form-action 'self' ${new URL(params.redirectUri).origin}`);
      response.send(`<form method="post" action="/consent/${code}"></form><script>document.forms[0].submit()</script>`);
    },
    challengeForAuthorizationCode: (_client, code) => authorizations.get(code).codeChallenge,
    exchangeAuthorizationCode: (client, code, _verifier, _redirectUri, resource) =>
      issueTokens(authorizations, code, client, resource),
    exchangeRefreshToken: (client, token, _scopes, resource) => issueTokens(refreshTokens, token, client, resource),
    revokeToken: (_client, { token }) => accessTokens.delete(token) || refreshTokens.delete(token),
  };
  app.post("/consent/:code", async ({ params: { code } }, response) => {
    const { redirectUri, state } = authorizations.get(code);
    const result = (await server.getConsent()) ? { code } : { error: "access_denied" };
    response.redirect(303, `${redirectUri}?${new URLSearchParams({ ...result, state, iss: issuerUrl.href })}`);
  });
  // Like a server that accepts only native clients.
  app.use((request, response, next) => (request.headers.origin ? response.sendStatus(403) : next()));
  app.use(mcpAuthRouter({ provider, issuerUrl }));

  const server = {
    metadata: createOAuthMetadata({ provider, issuerUrl }),
    clients,
    accessTokens,
    refreshTokens,
    issuedCount: 0,
    getConsent: () => true,
    close,
    expireAccessTokens() {
      for (const authInfo of accessTokens.values()) authInfo.expiresAt = 1;
    },
    verifyAccessToken(token) {
      if (!accessTokens.has(token)) throw new OAuthError(OAuthErrorCode.InvalidToken, "Unknown token");
      return accessTokens.get(token);
    },
  };
  return server;
}
