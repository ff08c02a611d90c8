// Lists and extracts the files of a user-selected zip, normalizing differences between archivers.
import { t } from "./i18n";

const SUPPORTED_METHODS = { stored: 0, deflated: 8 };
/** Matches metadata files that macOS and Windows file managers add. */
const SYSTEM_FILE_PATTERN = /(^|\/)(__MACOSX\/|\._[^/]*$|(\.DS_Store|Thumbs\.db|desktop\.ini)$)/;

export interface ZippedFile {
  /** Unique, in Unicode form NFC, and with forward slashes. */
  name: string;
  /** The uncompressed size in bytes. */
  size: number;
  readBytes(): Promise<Uint8Array<ArrayBuffer>>;
}

/** Receives the non-UTF-8 names, one per line, and resolves with their encoding or `undefined`. */
type NameEncodingChooser = (names: Uint8Array) => Promise<string | undefined>;

/** Without a chosen encoding, a name that is not UTF-8 is read as code page 437, which keeps all names distinct. */
export async function listZippedFiles(zip: Blob, chooseNameEncoding?: NameEncodingChooser): Promise<ZippedFile[]> {
  const { listZipEntries, readZipEntry } = await import("../../ui/zip");
  const entries = await listZipEntries(zip).catch(() => Promise.reject(new Error(t("zipNotZip"))));
  if (entries.some((entry) => entry.encrypted || !Object.values(SUPPORTED_METHODS).includes(entry.compressionMethod))) {
    throw new Error(t("zipUnsupported"));
  }
  const legacyEntries = new Set(entries.filter((entry) => !entry.filenameUTF8 && /[^ -~]/.test(entry.filename)));
  const legacyNames = [...legacyEntries].flatMap(({ rawFilename }) => [...rawFilename, "\n".charCodeAt(0)]);
  const encoding = legacyEntries.size > 0 && (await chooseNameEncoding?.(Uint8Array.from(legacyNames)));
  const nameCounts = new Map<string, number>();
  return entries.flatMap((entry) => {
    const isRecoded = encoding && legacyEntries.has(entry);
    const decoded = isRecoded ? new TextDecoder(encoding).decode(entry.rawFilename) : entry.filename;
    const path = decoded
      .normalize()
      .replaceAll("\\", "/")
      .replace(/^(\.?\/)+/, "");
    if (path.endsWith("/") || SYSTEM_FILE_PATTERN.test(path)) return [];
    const occurrenceCount = (nameCounts.get(path) ?? 0) + 1;
    nameCounts.set(path, occurrenceCount);
    // A duplicate name is moved to a numbered directory, together with the other files of its script or skill.
    const name = occurrenceCount > 1 ? `(${occurrenceCount})/${path}` : path;
    const readBytes = () => readZipEntry(entry).catch(() => Promise.reject(createCorruptFileError(name)));
    return { name, size: entry.uncompressedSize, readBytes };
  });
}

export const createCorruptFileError = (name: string) => new Error(t("zipDamaged", name));
