// JSON encoding that a page cannot intercept or alter with a `toJSON` on `Object.prototype` or `Array.prototype`.
import { JSON_DEPTH } from "../../protocol/constants";
import {
  callFunction,
  createDict,
  type Dict,
  Error,
  forEachEntry,
  forEachItem,
  hasForeignIntrinsics,
  intrinsics,
} from "./builtins";

const OBJECT_PROTOTYPE = intrinsics.getPrototypeOf({});
const ARRAY_PROTOTYPE = intrinsics.getPrototypeOf([]);

const BOXED_TYPES = [
  { prototype: Number.prototype, unbox: Number.prototype.valueOf },
  { prototype: String.prototype, unbox: String.prototype.valueOf },
  { prototype: Boolean.prototype, unbox: Boolean.prototype.valueOf },
];

/** The primitive of `new Number(1)` and the like. Any other value is returned unchanged. */
function unboxPrimitive(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const valuePrototype = intrinsics.getPrototypeOf(value);
  let result: unknown = value;
  forEachItem(BOXED_TYPES, ({ prototype, unbox }) => {
    if (prototype === valuePrototype) result = callFunction(unbox as () => unknown, value);
  });
  return result;
}

/** Dates, URLs and the script's own classes keep their `toJSON`. */
export function findOwnToJson(value: object): unknown {
  for (let prototype: object | null = value; prototype; prototype = intrinsics.getPrototypeOf(prototype)) {
    if (prototype === OBJECT_PROTOTYPE || prototype === ARRAY_PROTOTYPE) return;
    if (intrinsics.getOwnPropertyDescriptor(prototype, "toJSON")) return (value as Dict<unknown>).toJSON;
  }
}

function cloneWithoutPrototypes(input: unknown, depth: number): unknown {
  if (typeof input === "function") return undefined;
  if (typeof input !== "object" || input === null) return input;
  if (depth >= JSON_DEPTH)
    throw new Error(`A value must be JSON, without cycles and at most ${JSON_DEPTH} levels deep.`);
  const toJson = findOwnToJson(input);
  const value = unboxPrimitive(typeof toJson === "function" ? callFunction(toJson as () => unknown, input) : input);
  if (typeof value !== "object" || value === null) return value;
  if (intrinsics.isArray(value)) {
    const items: unknown[] = [];
    intrinsics.setPrototypeOf(items, null);
    for (let index = 0; index < value.length; index++) items[index] = cloneWithoutPrototypes(value[index], depth + 1);
    return items;
  }
  const fields = createDict<Dict<unknown>>();
  forEachEntry(value as Dict<unknown>, (key, field) => {
    fields[key] = cloneWithoutPrototypes(field, depth + 1);
  });
  return fields;
}

/** Returns undefined if JSON cannot represent `value`. */
export const encodeJson = (value: unknown): string | undefined =>
  intrinsics.stringify(cloneWithoutPrototypes(value, 0));

function adoptIntoRealm(_key: string, value: unknown): unknown {
  if (typeof value === "object" && value)
    intrinsics.setPrototypeOf(value, intrinsics.isArray(value) ? ARRAY_PROTOTYPE : OBJECT_PROTOTYPE);
  return value;
}

export const decodeJson = <T>(text: string): T =>
  intrinsics.parse(text, hasForeignIntrinsics ? adoptIntoRealm : undefined);
