import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, beforeEach, test } from "node:test";
import { BOTH_BROWSERS, createLatch, createUserscript, suite, waitUntil } from "./support/index.mjs";
import { respondToPromptByRoute } from "./support/prompts.mjs";
import { allowPrivateWindows } from "./support/tabs.mjs";

const downloadDirectory = mkdtempSync(join(tmpdir(), "margay-downloads-"));
after(() => rmSync(downloadDirectory, { recursive: true }));
const preferences = { "browser.download.folderList": 2, "browser.download.dir": downloadDirectory };
const meta = ["@grant GM_download"];

/** The text of each saved file, by name. */
const readFiles = () =>
  Object.fromEntries(
    readdirSync(downloadDirectory).map((name) => [name, readFileSync(join(downloadDirectory, name), "utf8")]),
  );

/** Chromium reads the download directory from the profile's Preferences file. */
function prepareProfile(profileDirectory) {
  mkdirSync(join(profileDirectory, "Default"), { recursive: true });
  writeFileSync(
    join(profileDirectory, "Default/Preferences"),
    JSON.stringify({ download: { default_directory: downloadDirectory } }),
  );
}

const options = { ...BOTH_BROWSERS, models: [], preferences, prepareProfile, allowPrivateBrowsing: true };

suite("downloads", options, (margay, browser) => {
  before(async () => {
    await allowPrivateWindows(margay);
    if (browser !== "chromium") return;
    // Playwright would save each file under a random name.
    const session = await margay.browser.context.browser().newBrowserCDPSession();
    await session.send("Browser.setDownloadBehavior", { behavior: "default" });
  });
  beforeEach(() => {
    for (const name of readdirSync(downloadDirectory)) rmSync(join(downloadDirectory, name));
  });

  for (const world of ["page", "content"]) {
    test(`saves web, data: and blob: URLs, a Blob, and a file that needs headers (${world})`, async () => {
      margay.site.route("/one.txt", { body: "plain" });
      margay.site.route("/guarded.txt", ({ headers }) => ({ body: headers.referer }));
      const saveFiles = async () => {
        const progress = await GM.download("/one.txt", "~\u200e👨\u200d👩\u00a0o~ne\u2028: 100.txt\u3000");
        const url = URL.createObjectURL(new Blob(["blob URL"], { type: "text/plain" }));
        const download = GM.download({ url, name: "two.md" });
        URL.revokeObjectURL(url);
        await download;
        await GM.download({ url: "/guarded.txt", name: "three.txt", headers: { Referer: "http://r.test/" } });
        await GM.download(new Blob(["blob"]), "four.csv");
        await GM.download("data:text/plain,d%C3%A4ta", "five.txt");
        const failures = ["/missing", "", url].map((url) => GM.download(url, "six.txt").catch(({ error }) => error));
        return [progress, ...(await Promise.all(failures))];
      };
      const results = await margay.run(saveFiles, null, { meta: [...meta, `@inject-into ${world}`] });
      assert.deepEqual(results, [{ loaded: 5, total: 5 }, "not_succeeded", "not_succeeded", "not_succeeded"]);
      assert.deepEqual(readFiles(), {
        "👨👩 o~ne _ 100.txt": "plain",
        "two.md": "blob URL",
        "three.txt": "http://r.test/",
        "four.csv": "blob",
        "five.txt": "däta",
      });
    });
  }

  test("derives a missing file name from the response", async () => {
    const serveFile = (path, disposition) =>
      margay.site.route(path, { body: path, headers: disposition && { "content-disposition": disposition } });
    const urls = [
      serveFile("/a", "attachment; filename=\"a.txt\"; filename*=UTF-8''%E4%BD%A0.txt"),
      serveFile("/b", "attachment; filename=../b.txt"),
      serveFile("/c%20d.txt"),
      serveFile("/e.txt", '; "'),
    ];
    await margay.run((urls) => Promise.all(urls.map((url) => GM.download({ url }))), urls, { meta });
    assert.deepEqual(readFiles(), { "你.txt": "/a", "_b.txt": "/b", "c d.txt": "/c%20d.txt", "e.txt": "/e.txt" });
  });

  test("prompts before a redirect reaches an undeclared host", async () => {
    margay.site.route("/file", { body: "file" });
    margay.site.route("/moved", { status: 302, headers: { location: margay.site.url("/file", "other.test") } });
    const saveTwice = async () => [
      await GM.download("/moved", "rejected.txt").catch(({ details }) => details),
      await GM.download("/moved", "allowed.txt"),
    ];
    const result = margay.run(saveTwice, null, { meta });
    assert.match(await respondToPromptByRoute(margay, "no"), /other\.test/);
    await respondToPromptByRoute(margay, "once");
    assert.match((await result)[0], /^Refused to connect to "http:\/\/other\.test/);
    assert.equal(margay.site.requests.filter(({ path }) => path === "/file").length, 1);
    assert.deepEqual(readFiles(), { "allowed.txt": "file" });
  });

  test("finishes a large file after its page has closed", async () => {
    const pageClosed = createLatch();
    const body = Buffer.alloc(40 * 2 ** 20, "0123456789a");
    margay.site.route("/large", async (_, response) => {
      response.writeHead(200, { "content-length": body.length }).write(body.subarray(0, 10_000));
      await pageClosed;
      response.end(body.subarray(10_000));
    });
    const startDownload = () =>
      new Promise((onprogress) =>
        GM_download({ url: "/large", name: "large.bin", headers: { "X-A": "1" }, onprogress }),
      );
    assert.equal((await margay.run(startDownload, null, { meta })).total, body.length);
    pageClosed.open();
    const path = join(downloadDirectory, "large.bin");
    await waitUntil(() => statSync(path, { throwIfNoEntry: false })?.size === body.length);
    assert.ok(readFileSync(path).equals(body));
  });

  test("abort() cancels the request and saves no file", async () => {
    margay.site.route("/endless", (_, response) => void response.writeHead(200, { "content-type": "a/b" }).write("a"));
    const abortDownload = (_, { callTest }) =>
      new Promise((resolve) => {
        const download = GM_download({
          url: "/endless",
          onprogress: () => download.abort(),
          onabort: () => resolve(callTest()),
        });
      });
    const onScriptCall = () =>
      waitUntil(() => margay.site.requests.some(({ path, aborted }) => path === "/endless" && aborted));
    await margay.run(abortDownload, null, { meta, onScriptCall });
    assert.deepEqual(readFiles(), {});
  });

  test("a private window saves a fetched Blob, and leaves no entry in the download history", async () => {
    const text = "a".repeat(1_000_000);
    margay.site.route("/echo", ({ bytes }) => ({ body: bytes }));
    margay.site.route("/saved", {});
    const saveFetchedBlob = async () => {
      const data = new Blob(["a".repeat(1_000_000)]);
      const { response } = await GM.xmlHttpRequest({ method: "POST", url: "/echo", data, responseType: "blob" });
      await GM.download(response, "private.txt");
      await fetch("/saved");
    };
    await margay.install(
      createUserscript(["@name private", "@match *://*/private", "@grant GM_xmlhttpRequest", ...meta], saveFetchedBlob),
    );
    const page = await margay.openPage("manage.html");
    await page.evaluate((url) => chrome.windows.create({ url, incognito: true }), margay.site.servePage("/private"));
    await waitUntil(() => margay.site.requests.some(({ path }) => path === "/saved"));
    assert.ok(readFiles()["private.txt"] === text);
    assert.deepEqual(await page.evaluate(() => chrome.downloads.search({ query: ["private.txt"] })), []);
  });
});
