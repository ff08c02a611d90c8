import type { CoreError, ErrorCode } from "./generated";

export class MargayError extends Error {
  /** Consoles print the class's name, which minification would otherwise shorten to a letter. */
  static override readonly name = "MargayError";
  declare readonly errorCode: ErrorCode;
  declare readonly status?: number;
  /** The argument or form field that failed validation. */
  declare readonly field?: string;

  constructor({ message, extra, ...properties }: CoreError) {
    super(message);
    // ScriptCat's errors have this `type`.
    Object.assign(this, { type: "error" }, extra, properties);
  }
}

export const createError = (errorCode: ErrorCode, message: string) => new MargayError({ errorCode, message });

export const extractErrorMessage = (thrown: unknown): string =>
  String((thrown as Error | undefined)?.message ?? thrown);

export function assertArgument(condition: unknown, message: string): asserts condition {
  if (!condition) throw createError("invalid_argument", message);
}
