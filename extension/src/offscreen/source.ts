/** The input that `src/document/extract.rs` sends. Text has been decoded already, and arrives as UTF-8. */
export interface DocumentSource {
  base64: string;
  /** The base of relative links, unless it is only a file name. */
  url: string;
}

export interface ExtractedDocument {
  title: string;
  markdown: string;
}

/** The maximum decompressed size of the XML in a Word document or a spreadsheet. */
export const MAX_EXPANDED_MB = 128;

export const getBytes = ({ base64 }: DocumentSource) => Uint8Array.fromBase64(base64);
