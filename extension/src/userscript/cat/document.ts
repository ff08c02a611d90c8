import type { Client } from "../../protocol/client";
import { assertArgument } from "../../protocol/errors";
import { encodeFile } from "../../protocol/files";

/** Such a string would otherwise be returned as the text of a document. */
const URL_PATTERN = /^(https?:\/\/|file:\/\/|blob:)\S+$/i;

export function createDocumentApi(client: Client): CAT.DocumentApi {
  return {
    async extractText(file, name = (file as File | undefined)?.name ?? "document") {
      assertArgument(typeof name === "string", '"name" must be a file name, such as "report.xlsx".');
      assertArgument(
        typeof file !== "string" || !URL_PATTERN.test(file),
        '"file" is a URL, which extractText does not download. Fetch it, and pass the Blob.',
      );
      return client.call("document.extractText", { path: name, content: await encodeFile(file) }, { repeat: true });
    },
  };
}
