import type { Client } from "../../protocol/client";
import { assertArgument } from "../../protocol/errors";
import { encodeFile, readFile } from "../../protocol/files";

export function createOpfsApi(client: Client): CAT.OpfsApi {
  const repeat = true;
  return {
    write: async (path, content) =>
      client.call("files.write", { path, content: await encodeFile(content) }, { repeat }),

    async read(path, format = "text") {
      assertArgument(["text", "blob", "bloburl"].includes(format), 'The format must be "text", "blob" or "bloburl".');
      if (format === "text") return client.call("files.readText", { path }, { repeat });
      const { data, ...file } = await readFile(client, "files.read", { path });
      return format === "blob" ? { ...file, data } : { ...file, blobUrl: URL.createObjectURL(data) };
    },

    async readAttachment(id) {
      const { data, size, mimeType } = await readFile(client, "files.readAttachment", { id });
      return { id, data, size, mimeType };
    },

    list: (path) => client.call("files.list", { path: path ?? "" }, { repeat }),

    async delete(path) {
      await client.call("files.delete", { path });
      return { success: true };
    },
  };
}
