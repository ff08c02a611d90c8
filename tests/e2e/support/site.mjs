import { sendResponse, startHttpServer } from "./http.mjs";

/** The strictest CSP under which a userscript can still post its result to the test server. */
export const STRICT_CSP =
  "default-src 'none'; connect-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'";

/** Starts a web server on loopback. The browsers also resolve localhost and every *.test host to it. */
export async function startSiteServer() {
  const routes = new Map();
  const requests = [];
  const server = await startHttpServer(async (request, response) => {
    const route = routes.get(request.path);
    if (route?.logged !== false && request.path !== "/favicon.ico") requests.push(request);
    const handler = route?.answer ?? { status: 404, body: "Not found" };
    const reply = typeof handler === "function" ? await handler(request, response) : handler;
    if (reply && reply !== response) sendResponse(response, reply);
  });

  const site = {
    ...server,
    requests,
    url: (path = "/", host = "127.0.0.1") => `http://${host}:${server.port}${path}`,

    /**
     * Serves `handler`, a `{ status, headers, body }` object, at `path` and returns its URL. `handler` may also be a
     * function `(request, response)` that returns such an object or writes to `response`.
     */
    route(path, handler, { logged: isLogged = true } = {}) {
      routes.set(path, { answer: handler, logged: isLogged });
      return site.url(path);
    },

    /** Serves an HTML page and returns its URL. */
    servePage(path, { title = "Test page", head = "", body = "", html, csp, headers } = {}) {
      return site.route(path, {
        headers: {
          "content-type": "text/html; charset=utf-8",
          ...(csp && { "content-security-policy": csp }),
          ...headers,
        },
        body:
          html ??
          `<!doctype html><html lang="en"><head><title>${title}</title>${head}</head><body>${body}</body></html>`,
      });
    },
  };
  return site;
}
