// Reads and writes zip Blobs one entry at a time. `index.ts` does not export this module, so it is loaded only on
// demand.
import {
  BlobWriter,
  configure,
  type FileEntry,
  Reader,
  Uint8ArrayReader,
  Uint8ArrayWriter,
  ZipReader,
  ZipWriter,
} from "@zip.js/zip.js/lib/zip-core-custom.js";

// Workers are unnecessary, because the browser's native compression streams are used.
configure({ useWebWorkers: false });

const READ_AHEAD_BYTES = 2 ** 18;

/** Each read of a Blob is a request to another process, so small entries that are adjacent share one. */
class BufferedBlobReader extends Reader<Blob> {
  readonly #blob: Blob;
  #buffer = { offset: 0, bytes: new Uint8Array() };

  constructor(blob: Blob) {
    super(blob);
    this.#blob = blob;
    this.size = blob.size;
  }

  override async readUint8Array(offset: number, length: number): Promise<Uint8Array> {
    let buffer = this.#buffer;
    if (offset < buffer.offset || offset + length > buffer.offset + buffer.bytes.length) {
      const slice = this.#blob.slice(offset, offset + Math.max(length, READ_AHEAD_BYTES));
      this.#buffer = buffer = { offset, bytes: new Uint8Array(await slice.arrayBuffer()) };
    }
    return buffer.bytes.slice(offset - buffer.offset, offset - buffer.offset + length);
  }
}

/** The files of a zip, without its directories. Nothing is written to a disk, so any name is accepted. */
export async function listZipEntries(zip: Blob): Promise<FileEntry[]> {
  // Some archivers, including that of format 1 backups, write other flags in a local header than in the central
  // directory. The checksum still verifies each entry.
  const options = { filenameValidation: "tolerant", checkLocalDirectory: false, checkCrc32: true } as const;
  const reader = new ZipReader(new BufferedBlobReader(zip), options);
  return (await reader.getEntries()).filter((entry) => !entry.directory);
}

/** Rejects an entry whose checksum or size differs from the declared one. */
export const readZipEntry = (entry: FileEntry): Promise<Uint8Array<ArrayBuffer>> =>
  entry.getData(new Uint8ArrayWriter());

export function createZipWriter() {
  const writer = new ZipWriter(new BlobWriter("application/zip"));
  return {
    addEntry: (name: string, bytes: Uint8Array) => writer.add(name, new Uint8ArrayReader(bytes)),
    close: (): Promise<Blob> => writer.close(),
  };
}
