/**
 * Values from models.dev on 2027-01-02, by base URL: the name, the input limit in tokens, and the input and output
 * prices in US dollars per million tokens.
 */
export const REFERENCE_MODELS = {
  "https://api.openai.com/v1": [
    ["gpt-5.6-luna", 922_000, 0.2, 1.2],
    ["gpt-5.6-sol", 922_000, 5, 30],
    ["gpt-6-astra", 922_000, 10, 50],
    ["gpt-6-luna", 922_000, 0.1, 0.5],
    ["gpt-6-sol", 922_000, 2, 10],
    ["gpt-6.1-sol", 922_000, 2, 10],
    ["gpt-6.1-terra", 922_000, 1, 5],
    ["gpt-6.2-sol", 922_000, 2, 10],
    ["gpt-6.3-astra", 922_000, 8, 40],
    ["gpt-5.4-mini", 272_000, 0.75, 4.5],
    ["gpt-4o", 128_000, 2.5, 10],
  ],
  "https://api.anthropic.com/v1": [
    ["claude-fable-5-2", 1_000_000, 8, 40],
    ["claude-haiku-4-5", 200_000, 1, 5],
    ["claude-haiku-5-5", 1_000_000, 0.1, 0.5],
    ["claude-opus-5-6", 1_000_000, 4, 20],
    ["claude-sonnet-5-6", 1_000_000, 2, 10],
  ],
  "https://generativelanguage.googleapis.com/v1beta": [
    ["gemini-3.1-pro-preview", 1_048_576, 2, 12],
    ["gemini-3.8-flash", 1_048_576, 1.5, 7.5],
    ["gemini-4-argon", 1_048_576, 4, 20],
    ["gemini-4-neon", 1_048_576, 3, 15],
    ["gemini-flash-latest", 1_048_576, 1.5, 7.5],
  ],
  "https://api.deepseek.com/v1": [
    ["deepseek-flash", 1_048_576, 0.15, 0.6],
    ["deepseek-v4-pro", 1_048_576, 0.66, 1.98],
  ],
  "https://api.x.ai/v1": [
    ["grok-4.5", 500_000, 2, 6],
    ["grok-4.6", 500_000, 2, 6],
    ["grok-4.7", 500_000, 2, 6],
  ],
  "https://open.bigmodel.cn/api/paas/v4": [
    ["glm-4.6v", 131_072, 0.1494, 0.44819],
    ["glm-5.3-flash", 1_000_000, 0.11952, 0.41831],
    ["glm-5.4", 1_000_000, 1.19516, 4.18306],
  ],
  "https://dashscope-intl.aliyuncs.com/compatible-mode/v1": [
    ["qwen3.8-flash", 1_000_000, 0.113, 0.382],
    ["qwen3.8-max", 1_000_000, 2, 6],
    ["qwen4-max", 1_000_000, 1.413, 4.24],
  ],
  "https://api.mistral.ai/v1": [
    ["mistral-5-flash", 1_048_576, 0.21, 0.6],
    ["mistral-large-latest", 1_048_576, 0.7, 2.1],
    ["mistral-medium-latest", 262_144, 1.5, 7.5],
    ["mistral-small-latest", 262_144, 0.15, 0.6],
  ],
  "https://api.moonshot.ai/v1": [
    ["kimi-k3.1-pro", 1_048_576, 2, 10],
    ["kimi-k3.2-flash", 1_048_576, 0.3, 1.2],
  ],
  "https://api.minimax.io/v1": [
    ["MiniMax-M3", 1_000_000, 0.3, 1.2],
    ["MiniMax-M4", 1_000_000, 0.8, 3.1],
  ],
};
