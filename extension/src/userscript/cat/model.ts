import type { Client } from "../../protocol/client";

export function createModelApi(client: Client): CAT.ModelApi {
  const fetchSummaries = () => client.call("models.summaries", {}, { repeat: true });
  const listModels = async () => (await fetchSummaries()).models;
  return {
    list: listModels,
    get: async (id) => (await listModels()).find((candidate) => candidate.id === id) ?? null,
    getDefault: async () => (await fetchSummaries()).defaultId ?? "",
    getSummary: () => client.call("models.describe", {}, { repeat: true }),
  };
}
