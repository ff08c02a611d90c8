/** The browser reads the object URL asynchronously after `click()` returns, so revoking it is delayed. */
const REVOKE_DELAY_MS = 60_000;

/** Saves `content` to the user's downloads as `name`. */
export function downloadFile(name: string, content: BlobPart, type = "application/octet-stream"): void {
  const href = URL.createObjectURL(new Blob([content], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), REVOKE_DELAY_MS);
}
