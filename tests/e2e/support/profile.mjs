// Reads and writes a profile's IndexedDB records and OPFS blobs directly, bypassing the core.
import { readFileSync } from "node:fs";
import { resolveFromRoot } from "../../../extension/build/paths.mjs";

/**
 * Loads the fixture of storage format 1, with its recorded ports replaced by those of `model` and `site`. `profile` is
 * the stored data; `views` are management requests with their expected results.
 */
export function loadFormatOneFixture({ model, site }) {
  const text = readFileSync(resolveFromRoot("tests/fixtures/format-1.json"), "utf8");
  const ports = { 39093: model.port, 42303: site.port };
  // The fixture's requests have the parameter names of the release that recorded them.
  const currentText = text.replace('"shelf":', '"collection":');
  return JSON.parse(currentText.replace(/(?<=127\.0\.0\.1:)\d+/g, (port) => ports[port]));
}

async function readStorage() {
  const waitForSuccess = (request) =>
    new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
  const database = await waitForSuccess(indexedDB.open("margay"));
  const store = database.transaction("records").objectStore("records");
  const [keys, values] = await Promise.all([waitForSuccess(store.getAllKeys()), waitForSuccess(store.getAll())]);
  database.close();
  const blobs = {};
  for await (const [name, handle] of await navigator.storage.getDirectory()) {
    blobs[name] = (await (await handle.getFile()).bytes()).toBase64();
  }
  return {
    format: database.version,
    records: Object.fromEntries(keys.map((key, index) => [key, values[index]])),
    blobs,
  };
}

async function writeStorage({ format, records, blobs }) {
  const openRequest = indexedDB.open("margay", format);
  openRequest.onupgradeneeded = ({ oldVersion }) => oldVersion || openRequest.result.createObjectStore("records");
  await new Promise((resolve) => openRequest.addEventListener("success", resolve));
  const store = openRequest.result.transaction("records", "readwrite").objectStore("records");
  store.clear();
  for (const [key, value] of Object.entries(records)) store.put(value, key);
  await new Promise((resolve) => store.transaction.addEventListener("complete", resolve));
  openRequest.result.close();
  const rootDirectory = await navigator.storage.getDirectory();
  for (const [name, base64] of Object.entries(blobs)) {
    const writableStream = await (await rootDirectory.getFileHandle(name, { create: true })).createWritable();
    await writableStream.write(Uint8Array.fromBase64(base64));
    await writableStream.close();
  }
}

/** Stops the worker, and evaluates `pageFunction` in a document of the extension's origin that runs no scripts. */
async function evaluateWithWorkerStopped(margay, pageFunction, data) {
  const pages = margay.browser.context?.pages() ?? [];
  for (const page of pages.filter((page) => page.url().includes("welcome"))) await page.close();
  await margay.killWorker();
  const page = await margay.openPage("manage.css");
  try {
    return await page.evaluate(pageFunction, data);
  } finally {
    await page.close();
  }
}

export const readProfile = (margay) => evaluateWithWorkerStopped(margay, readStorage);
export const writeProfile = (margay, profile) => evaluateWithWorkerStopped(margay, writeStorage, profile);
