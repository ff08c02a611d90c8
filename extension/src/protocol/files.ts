// Encodes and reads files that are transferred over a port.
import type { CallOptions, Client, Params } from "./client";
import { MEGABYTES } from "./constants";
import { assertArgument } from "./errors";
import { type BinaryFrame, BlobParam } from "./frames";

/** Also recognises a `Blob` of another realm. */
export const isBlob = (value: unknown): value is Blob =>
  /^\[object (Blob|File)\]$/.test(Object.prototype.toString.call(value));

/** Returns string `content` unchanged, and wraps binary `content` in a `BlobParam`. */
export async function encodeFile(content: unknown): Promise<string | BlobParam> {
  if (typeof content === "string") return content;
  const kind = Object.prototype.toString.call(content);
  assertArgument(
    isBlob(content) || /ArrayBuffer/.test(kind) || ArrayBuffer.isView(content),
    "A file must be a string, a Blob or bytes.",
  );
  const blob = isBlob(content) ? content : new Blob([content as BlobPart]);
  assertArgument(
    blob.size <= MEGABYTES.file * 2 ** 20,
    `An attachment or file may be at most ${MEGABYTES.file} MB. Use a smaller one.`,
  );
  return new BlobParam(blob);
}

/** Returns a stored file's description, with its content as `data`. */
export async function readFile<M extends "files.read" | "files.readAttachment">(
  client: Client,
  method: M,
  params: Params<M>,
  options?: CallOptions<M>,
) {
  let content: BlobPart = "";
  const onEvent = (binary: BinaryFrame["binary"]) => {
    content = binary;
  };
  const { path, size, mimeType } = await client.call(
    method,
    { ...params, binary: true },
    { repeat: true, ...options, onEvent },
  );
  return { path, size, mimeType, data: new Blob([content], { type: mimeType }) };
}
