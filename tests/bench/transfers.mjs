// Benchmarks of large bodies in `GM_xmlhttpRequest` and `GM_download`.
import { createTemporaryDirectory } from "../../extension/launcher/processes.mjs";
import { timeInScript } from "./timing.mjs";

const GRANTS = ["@grant GM_xmlhttpRequest", "@grant GM_download"];
const downloadDirectory = createTemporaryDirectory("downloads").path;

function prepareDownloads({ url, byteCount }) {
  const checkSize = (size) => {
    if (size !== byteCount) throw new Error(`Received ${size} of ${byteCount} bytes.`);
  };
  const fetchBody = async (responseType) => (await GM.xmlHttpRequest({ url, responseType })).response;
  return {
    "as an `ArrayBuffer`": async () => checkSize((await fetchBody("arraybuffer")).byteLength),
    "as text": async () => checkSize((await fetchBody("text")).length),
    "`GM_download`": async () =>
      checkSize((await GM.download({ url, name: "large.bin", conflictAction: "overwrite" })).loaded),
  };
}

function prepareUpload({ url, byteCount }) {
  const data = new Uint8Array(byteCount);
  return () => GM.xmlHttpRequest({ method: "POST", url, data });
}

export const cases = [
  {
    name: "A download of N MB",
    size: 10,
    preferences: { "browser.download.folderList": 2, "browser.download.dir": downloadDirectory },
    async run(margay, megabytes) {
      const session = await margay.browser.context?.browser().newBrowserCDPSession();
      await session?.send("Browser.setDownloadBehavior", { behavior: "allow", downloadPath: downloadDirectory });
      const body = Buffer.alloc(megabytes * 2 ** 20, "a");
      const url = margay.site.route("/large", { body, headers: { "cache-control": "no-store" } }, { logged: false });
      return timeInScript(margay, prepareDownloads, { url, byteCount: body.length }, { meta: GRANTS });
    },
  },
  {
    name: "A request body of N MB",
    size: 3,
    run(margay, megabytes) {
      const url = margay.site.route("/sink", {}, { logged: false });
      return timeInScript(margay, prepareUpload, { url, byteCount: megabytes * 2 ** 20 }, { meta: GRANTS });
    },
  },
];
