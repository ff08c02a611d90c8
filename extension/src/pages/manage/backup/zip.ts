// Creates and extracts backup zips for the core, which reads and writes their files in chunks. The zip stays a Blob.

import { MEGABYTES } from "../../../protocol/constants";
import type { BackupFileChunk, BackupRead } from "../../../protocol/generated";
import { formatBytes } from "../../../ui";
import { createCorruptFileError, listZippedFiles, type ZippedFile } from "../unzip";
import { t } from "./i18n";

const MAX_UNCOMPRESSED_BYTES = MEGABYTES.backup * 2 ** 20;

export interface ZipArchive {
  names: string[];
  read(request: BackupRead): Promise<string>;
}

/** A backup that was unpacked and zipped again has its files in one or more nested directories. */
function stripCommonDirectory(files: ZippedFile[]): Map<string, ZippedFile> {
  let directory = files[0]?.name.replace(/[^/]*$/, "") ?? "";
  while (!files.every(({ name }) => name.startsWith(directory))) directory = directory.replace(/[^/]*\/$/, "");
  return new Map(files.map((file) => [file.name.slice(directory.length), file]));
}

/** Verifies every file first, so that a corrupt zip is rejected before any record is modified. */
export async function openZip(zip: Blob): Promise<ZipArchive> {
  const entries = stripCommonDirectory(await listZippedFiles(zip));
  if (entries.values().reduce((total, { size }) => total + size, 0) > MAX_UNCOMPRESSED_BYTES)
    throw new Error(t("backupTooLarge", formatBytes(MAX_UNCOMPRESSED_BYTES)));
  let cachedFile: { name: string; bytes: Uint8Array } | undefined;

  async function readFileBytes(name: string): Promise<Uint8Array> {
    const bytes = cachedFile?.name === name ? cachedFile.bytes : await entries.get(name)?.readBytes();
    if (!bytes) throw createCorruptFileError(name);
    cachedFile = { name, bytes };
    return bytes;
  }

  const names = [...entries.keys()];
  for (const name of names) await readFileBytes(name);
  return { names, read: async ({ name, start, end }) => (await readFileBytes(name)).subarray(start, end).toBase64() };
}

/** Creates a zip from the chunks that `produceChunks` passes to `write`. */
export async function createZip(produceChunks: (write: (chunk: BackupFileChunk) => Promise<void>) => Promise<unknown>) {
  const writer = (await import("../../../ui/zip")).createZipWriter();
  const chunks: Uint8Array[] = [];
  await produceChunks(async ({ name, base64, last }) => {
    chunks.push(Uint8Array.fromBase64(base64));
    if (last) await writer.addEntry(name, concatenateChunks(chunks.splice(0)));
  });
  return writer.close();
}

function concatenateChunks(chunks: Uint8Array[]): Uint8Array {
  const bytes = new Uint8Array(chunks.reduce((total, { length }) => total + length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}
