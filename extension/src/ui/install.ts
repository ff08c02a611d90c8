import { readTextFile } from "./text-files";

/** Opens the install page for `source` in a new tab. The blob URL is valid only while the calling page is open. */
export async function openInstallPage(source: string | File): Promise<void> {
  const text = source instanceof File ? await readTextFile(source) : source;
  const blobUrl = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  await chrome.tabs.create({ url: chrome.runtime.getURL(`install.html#${blobUrl}`) });
}
