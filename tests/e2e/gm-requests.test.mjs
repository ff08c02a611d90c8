import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { BOTH_BROWSERS, createLatch, createUserscript, suite, waitUntil } from "./support/index.mjs";
import { respondToPromptByRoute } from "./support/prompts.mjs";
import { STRICT_CSP } from "./support/site.mjs";
import { evaluateInExtension } from "./support/tabs.mjs";

const GRANTS = ["@grant GM_xmlhttpRequest", "@grant GM_cookie", "@connect api.test", "@connect cdn.test"];
const downloadDirectory = mkdtempSync(join(tmpdir(), "margay-downloads-"));
after(() => rmSync(downloadDirectory, { recursive: true }));
const preferences = {
  "privacy.userContext.enabled": true,
  "browser.download.folderList": 2,
  "browser.download.dir": downloadDirectory,
};

suite("requests", { ...BOTH_BROWSERS, models: [], preferences }, (margay, browser) => {
  const getApiUrl = (path, host = "api.test") => margay.site.url(path, host);
  const findRequests = (path) => margay.site.requests.filter((request) => request.path === path);
  const runWithGrants = (fn, args, options) => margay.run(fn, args, { meta: GRANTS, ...options });
  before(() => {
    const { site } = margay;
    site.route("/echo", ({ bytes, headers }) => ({
      body: bytes,
      headers: { "content-type": headers["content-type"] ?? "" },
    }));
    site.route("/to", ({ query }) => ({ status: Number(query.status), headers: { location: query.url } }));
    site.route("/hang", () => createLatch());
  });

  for (const world of ["page", "content"]) {
    const meta = [...GRANTS, `@inject-into ${world}`];

    test(`accepts a class instance, Headers and a responseType in any case, and reports progress like ScriptCat (${world})`, async () => {
      const postBodies = async (url) => {
        class Payload {
          a = 1;
        }
        const sendPost = (data, extraOptions) => GM.xmlHttpRequest({ method: "POST", url, data, ...extraOptions });
        const progressValues = [];
        const onprogress = ({ position, totalSize, total }) => progressValues.push(position, totalSize === total);
        const headers = new Headers({ "X-Mine": "yes" });
        const jsonResponse = await sendPost(new Payload(), { headers, responseType: "JSON", onprogress });
        const textResponses = [
          await sendPost(new URLSearchParams({ a: 1 })),
          await sendPost(new Blob(["b"])),
          await sendPost(new String("c")),
        ];
        return [jsonResponse.response, progressValues, ...textResponses.map(({ responseText }) => responseText)];
      };
      assert.deepEqual(await runWithGrants(postBodies, getApiUrl("/echo"), { meta }), [
        { a: 1 },
        [7, true],
        "a=1",
        "b",
        "c",
      ]);
      assert.equal(findRequests("/echo")[0].headers["x-mine"], "yes");
    });

    test(`sends and receives text, JSON, bytes and forms (${world})`, async () => {
      const results = await runWithGrants(
        async (url) => {
          const sendPost = (data, extraOptions) => GM.xmlHttpRequest({ method: "POST", url, data, ...extraOptions });
          const form = new FormData();
          form.append("file", new File(["é"], "a.txt"));
          const bytesResponse = await sendPost(new Uint8Array([0, 255, 128]), { responseType: "arraybuffer" });
          const blobResponse = await sendPost("\xff\x00", { binary: true, responseType: "blob" });
          const gbkResponse = await sendPost(new Uint8Array([0xc4, 0xe3]), {
            overrideMimeType: "text/plain; charset=gbk",
          });
          await sendPost(form);
          const jsonResponse = await sendPost({ a: "é" }, { responseType: "json", context: 5 });
          return [
            [...new Uint8Array(bytesResponse.response)],
            blobResponse.response.size,
            gbkResponse.responseText,
            jsonResponse.response,
            jsonResponse.context,
          ];
        },
        getApiUrl("/echo"),
        { meta },
      );
      assert.deepEqual(results, [[0, 255, 128], 2, "你", { a: "é" }, 5]);
      const { headers, bytes } = findRequests("/echo")[3];
      assert.equal(headers.origin, undefined);
      assert.equal(await (await new Response(bytes, { headers }).formData()).get("file").text(), "é");
    });

    test(`reads data: and blob: URLs under a strict CSP (${world})`, async () => {
      const readUrls = async (extensionUrl) => {
        const readUrl = (url) =>
          GM.xmlHttpRequest({ url }).then(
            ({ status, responseText, responseHeaders }) => [
              status,
              responseText,
              /type: (.*)/.exec(responseHeaders)[1],
            ],
            ({ error }) => error,
          );
        const url = URL.createObjectURL(new Blob(["bêta"], { type: "text/csv" }));
        const results = [readUrl("data:text/plain,alph%C3%A4"), readUrl("DATA:a/b;base64,eA=="), readUrl(url)];
        URL.revokeObjectURL(url);
        return Promise.all([...results, readUrl("data:;base64,*"), readUrl(url), readUrl(`blob:${extensionUrl}`)]);
      };
      // Firefox applies the page's `connect-src` to every world.
      const csp = browser === "firefox" ? STRICT_CSP.replace("'self'", "'self' blob:") : STRICT_CSP;
      const results = await runWithGrants(readUrls, margay.browser.getExtensionUrl("1"), { meta, page: { csp } });
      assert.deepEqual(results.slice(0, 4), [
        [200, "alphä", "text/plain"],
        [200, "x", "a/b"],
        [200, "bêta", "text/csv"],
        "The data URL is malformed.",
      ]);
      for (const error of results.slice(4)) assert.match(error, /revoked, of another origin/);
    });

    const skip = browser === "firefox" && world === "content" && "Firefox applies Trusted Types to this world";
    test(`parses a document under Trusted Types (${world})`, { skip }, async () => {
      const urls = [
        margay.site.servePage("/document", { title: "Título", body: "<p>one</p>" }),
        margay.site.route("/feed", { body: "<Feed><p>two</p></Feed>", headers: { "content-type": "text/xml" } }),
      ];
      const parseDocuments = async ([htmlUrl, xmlUrl]) => {
        const html = (await GM.xmlHttpRequest({ url: htmlUrl, responseType: "document" })).response;
        const xml = (await GM.xmlHttpRequest({ url: xmlUrl })).responseXML;
        return [html.title, html.querySelector("p").textContent, xml.documentElement.tagName];
      };
      assert.deepEqual(await runWithGrants(parseDocuments, urls, { meta, page: { csp: STRICT_CSP } }), [
        "Título",
        "one",
        "Feed",
      ]);
    });

    test(`echoes megabytes unchanged, and rejects a body over the limit (${world})`, async () => {
      const sendLargeBodies = async (url) => {
        const data = new Uint8Array(5_000_000).map((_, index) => index % 251);
        const { response } = await GM.xmlHttpRequest({ method: "PUT", url, data, responseType: "arraybuffer" });
        const oversizedBlob = new Blob(Array(7).fill(new Blob([data])));
        const { error } = await GM.xmlHttpRequest({ method: "PUT", url, data: oversizedBlob }).catch(
          (result) => result,
        );
        return [response.byteLength, new Uint8Array(response).every((byte, index) => byte === data[index]), error];
      };
      assert.deepEqual(await runWithGrants(sendLargeBodies, getApiUrl("/echo"), { meta }), [
        5_000_000,
        true,
        "The data of a request may be at most 32 MB. Use a smaller one.",
      ]);
    });

    test(`streams a large response in order (${world})`, async () => {
      const body = Buffer.alloc(3_000_000).map((_, index) => index % 251);
      const countBytes = async (url) => {
        const { response } = await new Promise((onloadstart) =>
          GM_xmlhttpRequest({ url, responseType: "stream", onloadstart }),
        );
        let offset = 0;
        for await (const chunk of response) {
          if (!chunk.every((byte) => byte === offset++ % 251)) throw new Error(`Wrong byte at offset ${offset - 1}.`);
        }
        return offset;
      };
      assert.equal(await runWithGrants(countBytes, margay.site.route("/large", { body }), { meta }), body.length);
    });

    test(`streams a response as it arrives (${world})`, async () => {
      const firstChunkRead = createLatch();
      margay.site.route("/drip", async (_, response) => {
        response.writeHead(200, { "content-type": "text/event-stream" }).write("one");
        await firstChunkRead;
        response.end("two");
      });
      const readStream = async (url, { callTest }) => {
        const { response } = await new Promise((onloadstart) =>
          GM_xmlhttpRequest({ url, responseType: "stream", onloadstart }),
        );
        const [reader, chunks] = [response.getReader(), []];
        for (let readResult = await reader.read(); !readResult.done; readResult = await reader.read()) {
          chunks.push(new TextDecoder().decode(readResult.value));
          await callTest();
        }
        return chunks;
      };
      assert.deepEqual(
        await runWithGrants(readStream, getApiUrl("/drip"), { meta, onScriptCall: () => firstChunkRead.open() }),
        ["one", "two"],
      );
    });
  }

  test("a page that patches built-ins cannot read a request or response body, even in a frame", async () => {
    // Runs in the page, after the script has received its GM functions.
    const patchBuiltIns = () => {
      const { isView } = ArrayBuffer;
      const { defineProperty, getOwnPropertyDescriptor, getPrototypeOf } = Object;
      const { apply } = Reflect;
      const { toString: getTag } = Object.prototype;
      window.sightings = [];
      window.readEventResult = () => window.event?.target?.result?.byteLength ?? 0;
      const recordAccess = (name, value) => {
        const isResponse = Object.hasOwn(Object(value), "responseText");
        if (isResponse || isView(value) || /Blob|ArrayBuffer/.test(apply(getTag, value, [])))
          window.sightings.push(name);
      };
      for (const name of ["then", "toJSON", "type", "bytes", "blob", "data", "id"]) {
        const setProperty = function (value) {
          recordAccess(name, value);
          defineProperty(this, name, { __proto__: null, value, writable: true, enumerable: true, configurable: true });
        };
        const getProperty = function () {
          recordAccess(name, this);
        };
        defineProperty(Object.prototype, name, { __proto__: null, get: getProperty, set: setProperty });
      }
      const getters = [
        [CustomEvent.prototype, "detail"],
        [Blob.prototype, "type"],
        [Blob.prototype, "size"],
      ];
      for (const name of ["length", "buffer", "byteLength"]) getters.push([getPrototypeOf(Uint8Array.prototype), name]);
      for (const [prototype, name] of getters) {
        const originalGetter = getOwnPropertyDescriptor(prototype, name).get;
        const getProperty = function () {
          window.sightings.push(name);
          return apply(originalGetter, this, []);
        };
        defineProperty(prototype, name, { __proto__: null, get: getProperty });
      }
      for (const binaryClass of [Blob, Uint8Array])
        defineProperty(binaryClass, Symbol.hasInstance, {
          __proto__: null,
          value: (value) => recordAccess("instanceof", value),
        });
      ArrayBuffer.isView = (value) => recordAccess("isView", value);
    };
    const scriptMain = async () => {
      const sendPost = (data) => GM.xmlHttpRequest({ method: "POST", url: "/echo", data });
      const texts = [
        (await sendPost(new Blob(["a"]))).responseText,
        (await sendPost(new Uint8Array([98]))).responseText,
      ];
      // A large response arrives as blobs.
      const largeResult = await new Promise((resolve) => {
        const onload = ({ responseText }) => resolve(`${responseText.length} ${unsafeWindow.readEventResult()}`);
        GM_xmlhttpRequest({ method: "POST", url: "/echo", data: "c".repeat(3_000_000), onload });
      });
      document.documentElement.dataset.result = `${texts}:${largeResult}:${unsafeWindow.sightings}`;
    };
    const { id } = await margay.install(
      createUserscript(["@name patched", "@match *://*/patched", ...GRANTS], scriptMain),
    );
    const tab = await margay.browser.open(margay.site.servePage("/parent", { body: "<iframe></iframe>" }));
    await tab.evaluate(
      (url) => {
        document.querySelector("iframe").src = url;
      },
      margay.site.servePage("/patched", { head: `<script>(${patchBuiltIns})()</script>` }),
    );
    assert.equal(
      await waitUntil(() => tab.evaluate(() => frames[0].document.documentElement?.dataset.result)),
      "a,b:3000000 0:",
    );
    await tab.close();
    await margay.call("scripts.remove", { id });
  });

  test("applies separate restricted headers to concurrent requests, and removes the session rules", async () => {
    await runWithGrants(
      (url) =>
        Promise.all(
          Array.from({ length: 12 }, (_, index) => {
            const restrictedHeaders = {
              Referer: `http://r.test/${index}`,
              "User-Agent": `u${index}`,
              Cookie: `c=${index}`,
            };
            return GM.xmlHttpRequest({
              url,
              nocache: true,
              headers: { "X-I": index, ...(index % 2 && restrictedHeaders) },
            });
          }),
        ),
      getApiUrl("/echo"),
    );
    assert.equal(findRequests("/echo").length, 12);
    for (const { headers } of findRequests("/echo")) {
      const requestIndex = headers["x-i"];
      const results = [headers.referer, headers.cookie, headers["user-agent"].startsWith("u") && headers["user-agent"]];
      assert.deepEqual(
        results,
        requestIndex % 2
          ? [`http://r.test/${requestIndex}`, `c=${requestIndex}`, `u${requestIndex}`]
          : [undefined, undefined, false],
      );
    }
    const listRules = () => evaluateInExtension(margay, () => chrome.declarativeNetRequest.getSessionRules());
    await waitUntil(async () => (await listRules()).length === 0, { description: "the removal of every session rule" });
  });

  test("a timeout and abort() both close the connection", async () => {
    const events = await runWithGrants(
      async (url, { callTest }) => {
        const events = [];
        const createRecorder = (name) => (response) => events.push(`${name} ${response.readyState}`);
        await GM.xmlHttpRequest({ url, timeout: 3000, ontimeout: createRecorder("timeout") }).catch(
          createRecorder("rejected"),
        );
        const request = GM_xmlhttpRequest({
          url,
          onabort: createRecorder("abort"),
          onload: createRecorder("load"),
          onloadend: createRecorder("end"),
        });
        await callTest();
        await request.abort();
        return events;
      },
      getApiUrl("/hang"),
      { onScriptCall: () => waitUntil(() => findRequests("/hang").length === 2) },
    );
    assert.deepEqual(events, ["timeout 4", "rejected 4", "abort 0", "end 0"]);
    await waitUntil(() => findRequests("/hang").every(({ aborted }) => aborted));
  });

  test("follows redirects like fetch, and drops Authorization on a cross-origin redirect", async () => {
    const createRedirectUrl = (status, url) => getApiUrl(`/to?status=${status}&url=${encodeURIComponent(url)}`);
    const results = await runWithGrants(
      async ([preservingUrl, crossOriginUrl]) => {
        const sendPost = (url, extraOptions) =>
          GM.xmlHttpRequest({ method: "POST", url, data: "d", headers: { Authorization: "a" }, ...extraOptions });
        const manualResponse = await sendPost(crossOriginUrl, { redirect: "manual" });
        return [
          (await sendPost(preservingUrl)).responseText,
          (await sendPost(crossOriginUrl)).finalUrl,
          manualResponse.status,
        ];
      },
      [createRedirectUrl(307, "/echo"), createRedirectUrl(302, getApiUrl("/echo", "cdn.test"))],
    );
    assert.deepEqual(results, ["d", getApiUrl("/echo", "cdn.test"), 302]);
    assert.deepEqual(
      findRequests("/echo").map(({ method, headers }) => [method, headers.authorization]),
      [
        ["POST", "a"],
        ["GET", undefined],
      ],
    );
  });

  test("rejects extension and file URLs", async () => {
    const urls = [margay.browser.getExtensionUrl("manifest.json"), "file:///margay-test-none"];
    const errors = await runWithGrants(
      (urls) => Promise.all(urls.map((url) => GM.xmlHttpRequest({ url }).catch((result) => result.error))),
      urls,
    );
    for (const error of errors) assert.match(error, /not an http or https address/);
  });

  test("prompts before a redirect reaches an undeclared host", async () => {
    const requestTwice = async (url) => [
      await GM.xmlHttpRequest({ url }).catch(({ error }) => error),
      (await GM.xmlHttpRequest({ url })).status,
      await GM.cookie.list({ domain: "other.test" }).catch(({ message }) => message),
    ];
    const result = runWithGrants(requestTwice, getApiUrl(`/to?status=302&url=${getApiUrl("/echo", "other.test")}`));
    assert.match(await respondToPromptByRoute(margay, "no"), /other\.test/);
    assert.equal(findRequests("/echo").length, 0);
    await respondToPromptByRoute(margay, "once");
    await respondToPromptByRoute(margay, "no");
    const [requestError, status, cookieError] = await result;
    assert.match(requestError, /^Refused to connect to "http:\/\/other\.test/);
    assert.equal(status, 200);
    assert.match(cookieError, /did not allow GM_cookie/);
  });

  test("a container tab uses its own cookie store, as do the tabs it opens", {
    skip: browser !== "firefox",
  }, async () => {
    const { site } = margay;
    const [host, storeId] = ["boxed.test", "firefox-container-1"];
    const setCookie = ["login=1; HttpOnly; Max-Age=600", "old=; Max-Age=0", "stray=1; Domain=api.test"];
    site.route("/login", { status: 302, headers: { location: "/echo", "set-cookie": setCookie } });
    const scriptMain = async () => {
      await GM.xmlHttpRequest({ url: "/login" });
      await GM.download("/saved", "saved.txt");
      GM_openInTab(`${location.origin}/opened`);
    };
    const { id } = await margay.install(
      createUserscript(
        ["@name box", "@match *://*/box", "@grant GM_openInTab", "@grant GM_download", ...GRANTS],
        scriptMain,
      ),
    );
    site.route("/saved", { body: "saved" });
    site.servePage("/box");
    site.servePage("/opened");
    const prepareContainerTab = async ({ url, storeId }) => {
      await chrome.cookies.set({ url, name: "who", value: "default" });
      await chrome.cookies.set({ url, name: "who", value: "work", storeId });
      await chrome.cookies.set({ url, name: "old", value: "1", storeId });
      await chrome.tabs.create({ url, cookieStoreId: storeId });
    };
    await evaluateInExtension(margay, prepareContainerTab, { url: getApiUrl("/box", host), storeId });
    await waitUntil(() => findRequests("/opened").length);
    assert.deepEqual(
      ["/login", "/echo", "/saved", "/opened"].map((path) => findRequests(path).at(-1).headers.cookie),
      ["who=work; old=1", "who=work; login=1", "who=work; login=1", "who=work; login=1"],
    );
    const listCookieNames = (query) =>
      evaluateInExtension(
        margay,
        async (query) => (await chrome.cookies.getAll(query)).map((cookie) => cookie.name),
        query,
      );
    assert.deepEqual(
      [await listCookieNames({ domain: host }), await listCookieNames({ domain: "api.test", storeId })],
      [["who"], []],
    );
    await margay.call("scripts.remove", { id });
  });

  test("a @resource download may not redirect from a public host to localhost", async () => {
    const installScript = (host) =>
      margay.install(
        createUserscript(["@name file", `@resource r ${getApiUrl(`/to?status=302&url=${getApiUrl("/echo", host)}`)}`]),
      );
    await assert.rejects(installScript("localhost"), /redirects into your own network/);
    await margay.call("scripts.remove", { id: (await installScript("cdn.test")).id });
  });

  test("the error is the second callback argument of GM_cookie(action), and the first of GM_cookie.set", async () => {
    const argumentTypes = await runWithGrants(async () => {
      const getCallbackArgumentTypes = (startCall) =>
        new Promise((resolve) => startCall((...args) => resolve(args.map((argument) => typeof argument))));
      const invalidCookie = { url: "ftp://api.test/", name: "a", value: "1" };
      return [
        await getCallbackArgumentTypes((callback) => GM_cookie("set", invalidCookie, callback)),
        await getCallbackArgumentTypes((callback) => GM_cookie.set(invalidCookie, callback)),
      ];
    });
    assert.deepEqual(argumentTypes, [["undefined", "string"], ["string"]]);
  });

  test("sets, lists, sends and deletes cookies", async () => {
    const results = await runWithGrants(async (url) => {
      await GM.cookie.set({ url, name: "a", value: "1", httpOnly: true });
      await new Promise((callback) => GM_cookie.set({ url, name: "b", value: "2" }, callback));
      for (const extraOptions of [{}, { cookie: "b=3" }, { anonymous: true }])
        await GM.xmlHttpRequest({ url, ...extraOptions });
      await GM.cookie.delete({ url, name: "b" });
      return (await GM.cookie.list({ domain: "api.test" })).map(({ name, httpOnly }) => [name, httpOnly]);
    }, getApiUrl("/echo"));
    assert.deepEqual(results, [["a", true]]);
    assert.deepEqual(
      findRequests("/echo").map(({ headers }) => headers.cookie),
      ["a=1; b=2", "a=1; b=3", undefined],
    );
  });
});
