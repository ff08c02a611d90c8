import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, dirname } from "node:path";

const IDLE_TIMEOUT_MS = 60_000;

/** @param {number} bytes */
const formatMegabytes = (bytes) => (bytes / 1e6).toFixed(1);

/**
 * Reports progress on stderr: one updating line on a TTY, otherwise one line for each 10%.
 * @param {string} name
 * @param {number} totalBytes 0 when unknown
 */
function createProgressReporter(name, totalBytes) {
  const isTerminal = process.stderr.isTTY;
  const stepBytes = Math.max((totalBytes || 1e9) / (isTerminal ? 200 : 10), 1e6);
  let reportedStep = 0;
  return (/** @type {number} */ receivedBytes, finished = false) => {
    const step = Math.floor(receivedBytes / stepBytes);
    if (!finished && (step === reportedStep || receivedBytes === totalBytes)) return;
    reportedStep = step;
    const suffix = totalBytes
      ? ` of ${formatMegabytes(totalBytes)} MB (${Math.floor((100 * receivedBytes) / totalBytes)}%)`
      : " MB";
    process.stderr.write(
      `    ${name}: ${formatMegabytes(receivedBytes)}${suffix}${isTerminal && !finished ? "\r" : "\n"}`,
    );
  };
}

/**
 * Downloads a file from Hugging Face, or from the mirror in HF_ENDPOINT, unless `path` exists already.
 * @param {string} repository
 * @param {string} path the destination; its base name is also the file's name in the repository
 */
export async function downloadFile(repository, path) {
  if (existsSync(path)) return;
  const name = basename(path);
  const endpoint = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  const partialPath = `${path}.${process.pid}.part`;
  const removePartialFile = () => rmSync(partialPath, { force: true });
  const controller = new AbortController();
  const idleTimer = setTimeout(
    () => controller.abort(new Error(`no data received for ${IDLE_TIMEOUT_MS} ms`)),
    IDLE_TIMEOUT_MS,
  );
  process.on("exit", removePartialFile);
  try {
    const { ok, status, headers, body } = await fetch(`${endpoint}/${repository}/resolve/main/${name}`, {
      headers: { "accept-encoding": "identity" },
      signal: controller.signal,
    });
    if (!ok || !body) throw new Error(`HTTP ${status}`);
    // A captive portal responds to every request with its login page, which must not be cached as a model.
    if (headers.get("content-type")?.startsWith("text/html")) throw new Error("unexpected content type text/html");
    const reportProgress = createProgressReporter(name, Number(headers.get("content-length")));
    let receivedBytes = 0;
    mkdirSync(dirname(path), { recursive: true });
    const byteCounter = new TransformStream({
      transform(chunk, output) {
        idleTimer.refresh();
        receivedBytes += chunk.length;
        reportProgress(receivedBytes);
        output.enqueue(chunk);
      },
    });
    await writeFile(partialPath, body.pipeThrough(byteCounter));
    reportProgress(receivedBytes, true);
    renameSync(partialPath, path);
  } catch (error) {
    const { message, cause } = /** @type {Error & { cause?: Error }} */ (error);
    throw new Error(`${repository} could not be downloaded (${cause?.message || message})`);
  } finally {
    clearTimeout(idleTimer);
    process.off("exit", removePartialFile);
    removePartialFile();
  }
}
