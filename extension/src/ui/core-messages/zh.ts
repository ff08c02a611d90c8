import { createTranslator } from "./catalogue";
import rustMessages from "./zh-rust.json";
import typescriptMessages from "./zh-typescript.json";

export const translateToChinese = createTranslator({ ...rustMessages, ...typescriptMessages });
