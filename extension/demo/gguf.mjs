// Converts SmolLM2 from Hugging Face's layout to GGUF, the format that llama.cpp reads. llama.cpp's own converter
// needs PyTorch; as the weights stay in bfloat16, this one only has to rename and reorder them.
import { readFileSync, renameSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";

export const SOURCE_FILES = ["config.json", "tokenizer.json", "model.safetensors"];

const ALIGNMENT = 32;
const VALUE_TYPE = { u32: 4, i32: 5, f32: 6, bool: 7, string: 8, array: 9 };
const TENSOR_TYPE = { f32: 0, bf16: 30 };
const TOKEN_TYPE = { normal: 1, control: 3 };

/** @type {Record<string, string>} */
const TENSOR_NAMES = {
  embed_tokens: "token_embd",
  norm: "output_norm",
  input_layernorm: "attn_norm",
  post_attention_layernorm: "ffn_norm",
  q_proj: "attn_q",
  k_proj: "attn_k",
  v_proj: "attn_v",
  o_proj: "attn_output",
  gate_proj: "ffn_gate",
  up_proj: "ffn_up",
  down_proj: "ffn_down",
};

/** @type {(value: number) => Buffer} */
const encodeU32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
/** @type {(value: number) => Buffer} */
const encodeU64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
/** @type {(text: string) => Buffer} */
const encodeString = (text) => Buffer.concat([encodeU64(Buffer.byteLength(text)), Buffer.from(text)]);
/** @type {(bytes: Buffer) => Buffer} */
const padToAlignment = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);

/** @type {Record<keyof typeof VALUE_TYPE, (value: any) => Buffer>} */
const ENCODERS = {
  u32: encodeU32,
  i32: encodeU32,
  f32: (value) => Buffer.from(Float32Array.of(value).buffer),
  bool: (value) => Buffer.of(Number(value)),
  string: encodeString,
  array: (/** @type {[keyof typeof VALUE_TYPE, unknown[]]} */ [type, items]) =>
    Buffer.concat([encodeU32(VALUE_TYPE[type]), encodeU64(items.length), ...items.map(ENCODERS[type])]),
};

/**
 * @param {Record<string, number>} config
 * @param {{ model: { vocab: Record<string, number>, merges: string[] }, added_tokens: { id: number }[] }} tokenizer
 * @returns {[key: string, type: keyof typeof VALUE_TYPE, value: unknown][]}
 */
function createMetadata(config, { model, added_tokens }) {
  /** @type {string[]} */
  const tokens = [];
  for (const [token, id] of Object.entries(model.vocab)) tokens[id] = token;
  const tokenTypes = tokens.map(() => TOKEN_TYPE.normal);
  for (const { id } of added_tokens) tokenTypes[id] = TOKEN_TYPE.control;
  return [
    ["general.architecture", "string", "llama"],
    ["llama.context_length", "u32", config.max_position_embeddings],
    ["llama.embedding_length", "u32", config.hidden_size],
    ["llama.block_count", "u32", config.num_hidden_layers],
    ["llama.feed_forward_length", "u32", config.intermediate_size],
    ["llama.attention.head_count", "u32", config.num_attention_heads],
    ["llama.attention.head_count_kv", "u32", config.num_key_value_heads],
    ["llama.attention.layer_norm_rms_epsilon", "f32", config.rms_norm_eps],
    ["llama.rope.freq_base", "f32", config.rope_theta],
    ["tokenizer.ggml.model", "string", "gpt2"],
    ["tokenizer.ggml.pre", "string", "smollm"],
    ["tokenizer.ggml.tokens", "array", ["string", tokens]],
    ["tokenizer.ggml.token_type", "array", ["i32", tokenTypes]],
    ["tokenizer.ggml.merges", "array", ["string", model.merges]],
    ["tokenizer.ggml.bos_token_id", "u32", config.bos_token_id],
    ["tokenizer.ggml.eos_token_id", "u32", config.eos_token_id],
    ["tokenizer.ggml.add_bos_token", "bool", false],
  ];
}

/**
 * Rotary embedding pairs row i of a head with row i + half on Hugging Face, and with its neighbour in llama.cpp.
 * @param {Buffer} matrix
 * @param {number} rowCount
 * @param {number} rowsPerHead
 */
function interleaveHeads(matrix, rowCount, rowsPerHead) {
  const rowBytes = matrix.length / rowCount;
  const reordered = Array.from({ length: rowCount }, (_, row) => {
    const rowInHead = row % rowsPerHead;
    const sourceRow = row - rowInHead + Math.floor(rowInHead / 2) + (rowInHead % 2) * (rowsPerHead / 2);
    return matrix.subarray(sourceRow * rowBytes, (sourceRow + 1) * rowBytes);
  });
  return Buffer.concat(reordered);
}

/**
 * A bfloat16 is the upper half of a float32.
 * @param {Buffer} vector
 */
function convertBf16ToF32(vector) {
  const floats = Uint32Array.from({ length: vector.length / 2 }, (_, index) => vector.readUInt16LE(2 * index) << 16);
  return Buffer.from(floats.buffer);
}

/**
 * @param {Buffer} file a .safetensors file
 * @param {number} rowsPerHead
 */
function readTensors(file, rowsPerHead) {
  const dataStart = 8 + Number(file.readBigUInt64LE(0));
  const { __metadata__, ...index } = JSON.parse(file.toString("utf8", 8, dataStart));
  return Object.entries(index).map(([key, { dtype, shape, data_offsets }]) => {
    const [, layer, part = ""] = /^model\.(?:layers\.(\d+)\.)?(?:\w+\.)?(\w+)\.weight$/.exec(key) ?? [];
    if (dtype !== "BF16" || !TENSOR_NAMES[part]) throw new Error(`The tensor ${key} (${dtype}) cannot be converted.`);
    const name = `${layer ? `blk.${layer}.` : ""}${TENSOR_NAMES[part]}.weight`;
    const sourceBytes = file.subarray(dataStart + data_offsets[0], dataStart + data_offsets[1]);
    if (shape.length === 1)
      return { name, shape, type: TENSOR_TYPE.f32, bytes: padToAlignment(convertBf16ToF32(sourceBytes)) };
    const bytes =
      part === "q_proj" || part === "k_proj" ? interleaveHeads(sourceBytes, shape[0], rowsPerHead) : sourceBytes;
    return { name, shape, type: TENSOR_TYPE.bf16, bytes: padToAlignment(bytes) };
  });
}

/**
 * @param {string} sourceDirectory contains SOURCE_FILES
 * @param {string} path the GGUF file to write
 */
export async function convertToGguf(sourceDirectory, path) {
  const readJson = (/** @type {string} */ name) => JSON.parse(readFileSync(join(sourceDirectory, name), "utf8"));
  const config = readJson("config.json");
  const metadata = createMetadata(config, readJson("tokenizer.json"));
  const rowsPerHead = config.hidden_size / config.num_attention_heads;
  const tensors = readTensors(readFileSync(join(sourceDirectory, "model.safetensors")), rowsPerHead);

  /** @type {Buffer[]} */
  const header = [Buffer.from("GGUF"), encodeU32(3), encodeU64(tensors.length), encodeU64(metadata.length)];
  for (const [key, type, value] of metadata)
    header.push(encodeString(key), encodeU32(VALUE_TYPE[type]), ENCODERS[type](value));
  let offset = 0;
  for (const { name, shape, type, bytes } of tensors) {
    header.push(
      encodeString(name),
      encodeU32(shape.length),
      ...shape.toReversed().map(encodeU64),
      encodeU32(type),
      encodeU64(offset),
    );
    offset += bytes.length;
  }
  await writeFile(`${path}.part`, [padToAlignment(Buffer.concat(header)), ...tensors.map(({ bytes }) => bytes)]);
  renameSync(`${path}.part`, path);
}
