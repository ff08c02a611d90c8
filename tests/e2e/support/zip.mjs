// Builds zip archives like those of other programs, with legacy file name encodings or Zip64.
import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from "@zip.js/zip.js/lib/zip-core-custom.js";

/** `files` lists `[name, content]`. A name that is a Buffer is stored as those bytes, without the UTF-8 flag. */
export async function createZip(files, options) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false, ...options });
  for (const [index, [name, content]] of files.entries()) {
    const text = typeof content === "string" ? content : JSON.stringify(content);
    const encodeText = (_, type) => (type === "filename" ? new Uint8Array(Buffer.from(name)) : undefined);
    const entryOptions = { encodeText, useUnicodeFileNames: false };
    await writer.add(`${index}`, new Uint8ArrayReader(new Uint8Array(Buffer.from(text))), entryOptions);
  }
  return Buffer.from(await writer.close());
}
