// The browser's side of the core's `Browser` and `Matchers` traits.
import type { Glue } from "#core";
import { toJson } from "../protocol/frames";
import { nativeFunctions } from "./native-functions";
import { validateAgainstSchema } from "./schema";

type Namespace = Record<string, unknown>;

export const hostBindings: Glue = {
  async call(name, args) {
    const path = name.split(".");
    const member = path.pop() as string;
    const root = (path[0] === "margay" ? { margay: nativeFunctions } : chrome) as Namespace;
    const receiver = path.reduce((namespace, key) => namespace[key] as Namespace, root);
    const property = receiver[member];
    if (property === undefined) throw new Error("This browser has no such function.");
    const value: unknown = typeof property === "function" ? await property.apply(receiver, args) : property;
    return toJson(value ?? null);
  },

  regex: (source, flags, text) => new RegExp(source, flags).test(text),

  validate: validateAgainstSchema,
};
