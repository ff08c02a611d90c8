// Encrypts text with a script's secret, for storage and channels that other code can read or write.
import { chacha20poly1305 } from "@noble/ciphers/chacha.js";

export interface EncryptedEntry {
  /** The creation timestamp. It is authenticated, so an old entry cannot be presented as recent. */
  at: number;
  nonce: string;
  bytes: string;
}

/** Firefox's encoder returns a `Uint8Array` of the page's realm, which the cipher rejects. */
const encodeUtf8 = (text: string) => new Uint8Array(new TextEncoder().encode(text));

/** `secret` has 32 characters. */
const createCipher = (secret: string, nonce: string, timestamp: number) =>
  chacha20poly1305(encodeUtf8(secret), Uint8Array.fromHex(nonce), encodeUtf8(`${timestamp}`));

export function encryptText(secret: string, text: string): EncryptedEntry {
  const timestamp = Date.now();
  const nonce = crypto.getRandomValues(new Uint8Array(12)).toHex();
  return { at: timestamp, nonce, bytes: createCipher(secret, nonce, timestamp).encrypt(encodeUtf8(text)).toBase64() };
}

/** Decrypts and parses JSON text. Returns undefined for another script's entry, or a forged one. */
export function decryptJson<T>(secret: string, entry: EncryptedEntry): T | undefined {
  try {
    const bytes = createCipher(secret, entry.nonce, entry.at).decrypt(Uint8Array.fromBase64(entry.bytes));
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    return undefined;
  }
}
