declare namespace CAT {
  interface Agent {
    opfs: OpfsApi;
  }

  /** A data URL is decoded; any other string is stored as UTF-8. At most 32 MB. */
  type FileData = string | Blob | ArrayBuffer | ArrayBufferView;

  /** The script's own files. `uploads/NAME` can be sent in a message as the `attachmentId` NAME. */
  interface OpfsApi {
    write(path: string, content: FileData): Promise<{ path: string; size: number }>;
    /** "text" decodes UTF-8, or UTF-16 with a byte order mark, and rejects other bytes. Read those as "blob". */
    read(path: string, format?: "text" | "blob" | "bloburl"): Promise<ReadResult>;
    readAttachment(id: string): Promise<{ id: string; data: Blob; size: number; mimeType: string }>;
    list(path?: string): Promise<{ name: string; type: "file" | "directory"; size?: number }[]>;
    /** Deletes a file, or a directory recursively. Skips attachments that a stored conversation refers to. */
    delete(path: string): Promise<{ success: true }>;
  }

  /** Has `content`, `data` or `blobUrl`, depending on the requested `format`. */
  interface ReadResult {
    path: string;
    size: number;
    mimeType: string;
    content?: string;
    data?: Blob;
    blobUrl?: string;
  }
}
