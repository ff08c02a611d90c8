// Converts selected files and zips into text files for the core's skill importer.

import { MEGABYTES } from "../../../protocol/constants";
import { MargayError } from "../../../protocol/errors";
import type { SkillFile, SkillImport } from "../../../protocol/generated";
import { core } from "../../../protocol/page";
import { formatBytes, getErrorMessage } from "../../../ui";
import { chooseNameEncoding, readTextFile } from "../../../ui/text-files";
import { listZippedFiles } from "../unzip";
import { t } from "./i18n";

/** The core's size limit, checked before reading or extracting because a port message cannot be much larger. */
const MAX_IMPORT_BYTES = MEGABYTES.skillImport << 20;

export async function readFiles(selectedFiles: File[]): Promise<SkillImport> {
  checkSize(selectedFiles);
  const files: SkillFile[] = [];
  const skipped: SkillImport["skipped"] = [];
  for (const file of selectedFiles) {
    try {
      const path = file.name;
      const isArchive = isZip(await file.slice(0, 4).bytes());
      files.push(...(isArchive ? await extractSkillFiles(path, file) : [{ path, text: await readTextFile(file) }]));
    } catch (error) {
      skipped.push({ path: file.name, reason: getErrorMessage(error) });
    }
  }
  const result = await core.call("skills.readImport", { files }, { repeat: true });
  return { ...result, skipped: [...skipped, ...result.skipped] };
}

export function readUrl(url: string): Promise<SkillImport> {
  const unzipResponse = ([path, base64]: [string, string]) =>
    extractSkillFiles(path, new Blob([Uint8Array.fromBase64(base64)]));
  return core.call("skills.fetchImport", { url }, { callbacks: { unzip: unzipResponse }, repeat: true });
}

const isZip = (bytes: Uint8Array) => [0x50, 0x4b, 3, 4].every((byte, index) => bytes[index] === byte);

async function extractSkillFiles(path: string, zip: Blob): Promise<SkillFile[]> {
  // A skill references its files by name, so the names must be decoded correctly.
  const zippedFiles = await listZippedFiles(zip, (names) => chooseNameEncoding(path, names));
  checkSize(zippedFiles);
  // Prefix a directory named after the zip. It separates multiple zips, and is the default name of an unnamed skill.
  const directory = path.replace(/\.\w+$/, "");
  const files: SkillFile[] = [];
  for (const { name, readBytes } of zippedFiles) {
    const text = await readTextFile(new File([await readBytes()], name)).catch(ignoreUnreadable);
    files.push({ path: `${directory}/${name}`, text });
  }
  return files;
}

/** Returns empty text for an undecodable file, which the importer reports as skipped. */
function ignoreUnreadable(error: unknown): string {
  if (error instanceof MargayError && error.errorCode === "invalid_argument") return "";
  throw error;
}

function checkSize(files: { size: number }[]): void {
  if (files.reduce((sum, { size }) => sum + size, 0) > MAX_IMPORT_BYTES)
    throw new Error(t("skillImportTooLarge", formatBytes(MAX_IMPORT_BYTES)));
}
