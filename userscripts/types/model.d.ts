declare namespace CAT {
  interface Agent {
    model: ModelApi;
  }

  /** The user's models, without their keys. */
  interface ModelApi {
    list(): Promise<ModelSummary[]>;
    get(id: string): Promise<ModelSummary | null>;
    /** The default model's id, or "" if there is no model. */
    getDefault(): Promise<string>;
    /** One line for each model, suitable for a prompt. */
    getSummary(): Promise<string>;
  }

  interface ModelSummary {
    id: string;
    name: string;
    provider: "openai" | "anthropic" | "responses" | "gemini";
    /** Only the origin of the base URL. */
    apiBaseUrl: string;
    model: string;
    maxTokens?: number;
    contextWindow: number;
    supportsVision: boolean;
    supportsImageOutput: boolean;
    /** Whether the model runs on the user's machine or local network. */
    isLocal: boolean;
    /** Absent if it is unknown. Some models charge more above a prompt size. */
    price?: ModelPrice;
    /** The values of `modelRole` that select this model. */
    roles: ("fast" | "smart" | "vision")[];
  }

  /** US dollars per million tokens. Without a cache price, the input price applies. */
  interface ModelPrice {
    input: number;
    output: number;
    cacheRead?: number | null;
    cacheWrite?: number | null;
  }
}
