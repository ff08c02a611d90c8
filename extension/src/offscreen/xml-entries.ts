// The XML files inside a zipped document.
import type { FileEntry } from "@zip.js/zip.js/lib/zip-core-custom.js";
import { readZipEntry } from "../ui/zip";
import { MAX_EXPANDED_MB } from "./source";

/** Parses the entries whose names match `namePattern`, by name. `onUnreadable` throws the error for a damaged entry. */
export async function parseXmlEntries(
  entries: FileEntry[],
  namePattern: RegExp,
  onUnreadable: () => never,
): Promise<Map<string, Document>> {
  const matchingEntries = entries.filter(({ filename }) => namePattern.test(filename));
  if (matchingEntries.reduce((total, entry) => total + entry.uncompressedSize, 0) > MAX_EXPANDED_MB << 20) {
    throw new Error(`Its text may be at most ${MAX_EXPANDED_MB} MB when expanded. Split it.`);
  }
  const documents = new Map<string, Document>();
  for (const entry of matchingEntries) {
    const xml = new TextDecoder().decode(await readZipEntry(entry).catch(onUnreadable));
    documents.set(entry.filename, new DOMParser().parseFromString(xml, "application/xml"));
  }
  return documents;
}
