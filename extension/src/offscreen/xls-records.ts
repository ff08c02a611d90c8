// The records of an XLS workbook. Their layouts are those of [MS-XLS] section 2.4.
import { find, parse } from "cfb";

const EOF_RECORD = 0x0a;

export interface XlsRecord {
  type: number;
  body: DataView;
}

/** A font applies from the character at `start` up to the next run. */
export interface FontRun {
  start: number;
  fontIndex: number;
}

/** Whether `bytes` start like the container of an XLS file. */
export const isCompoundFile = (bytes: Uint8Array) => bytes.subarray(0, 4).toHex() === "d0cf11e0";

export function readWorkbookStream(bytes: Uint8Array): DataView {
  const container = parse(bytes);
  return new DataView(
    Uint8Array.from((find(container, "/Workbook") ?? find(container, "/Book"))?.content ?? []).buffer,
  );
}

/** Yields the records from `offset` up to the next EOF record. */
export function* listRecords(stream: DataView, offset: number): Generator<XlsRecord> {
  while (offset + 4 <= stream.byteLength && stream.getUint16(offset, true) !== EOF_RECORD) {
    const length = Math.min(stream.getUint16(offset + 2, true), stream.byteLength - offset - 4);
    yield { type: stream.getUint16(offset, true), body: new DataView(stream.buffer, offset + 4, length) };
    offset += 4 + length;
  }
}

/** Returns the font runs of each shared string. `bodies` are those of the SST record and its Continue records. */
export function readSharedStringRuns(bodies: DataView[]): FontRun[][] {
  let [bodyIndex, offset] = [0, 0];
  const getRemainingLength = () => (bodies[bodyIndex]?.byteLength ?? 0) - offset;
  function readByte(): number {
    if (getRemainingLength() <= 0) [bodyIndex, offset] = [bodyIndex + 1, 0];
    const body = bodies[bodyIndex];
    if (!body) throw new RangeError("truncated SST record");
    return body.getUint8(offset++);
  }
  const readUint16 = () => readByte() + 0x100 * readByte();
  const readUint32 = () => readUint16() + 0x10000 * readUint16();
  const hasMoreBytes = () => getRemainingLength() > 0 || bodyIndex + 1 < bodies.length;

  const runsByString: FontRun[][] = [];
  readUint32();
  for (const stringCount = readUint32(); runsByString.length < stringCount && hasMoreBytes();) {
    const [characterCount, flags] = [readUint16(), readByte()];
    const runCount = flags & 8 ? readUint16() : 0;
    const phoneticLength = flags & 4 ? readUint32() : 0;
    let isUtf16 = flags & 1;
    for (let index = 0; index < characterCount; index++) {
      // Characters that continue in the next record start with a flag for their width.
      if (getRemainingLength() <= 0) isUtf16 = readByte() & 1;
      offset += isUtf16 ? 2 : 1;
    }
    runsByString.push(Array.from({ length: runCount }, () => ({ start: readUint16(), fontIndex: readUint16() })));
    for (let index = 0; index < phoneticLength; index++) readByte();
  }
  return runsByString;
}
