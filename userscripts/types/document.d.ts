declare namespace CAT {
  interface Agent {
    document: DocumentApi;
  }

  interface DocumentApi {
    /**
     * The text of a PDF, DOCX, XLSX, XLS, ODS or HTML file as Markdown, or the decoded content of a text file. Nothing
     * is stored or sent to a model. The type is detected from the bytes; `name`, by default a `File`'s own, tells text
     * formats apart and appears in errors. The file may be at most 32 MB, and its text 16 MB.
     */
    extractText(file: FileData, name?: string): Promise<string>;
  }
}
