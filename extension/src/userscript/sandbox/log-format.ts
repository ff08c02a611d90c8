// Converts the arguments of a log call to text. The cost is bounded by the length of the text, except for listing an
// object's keys. A logged object's getters and `toString` do not run, because they could change the script's behavior.
// The exceptions are an error's `name` and `message`, and the `toJSON` of a date or URL.
import { appendItem, callFunction, Error, intrinsics, toWellFormed } from "./builtins";
import { findOwnToJson } from "./json";

const MAX_TEXT_CHARS = 2_000;
const MAX_DEPTH = 4;
/** The console's substitutions. `%c` takes a CSS style, which is omitted. */
const FORMAT_SPECIFIERS = { __proto__: null, s: true, d: true, i: true, f: true, o: true, O: true, c: true };
const { isError } = Error;
const { isView } = ArrayBuffer;
const { slice } = String.prototype;
const MAP_PROTOTYPE = Map.prototype;
const SET_PROTOTYPE = Set.prototype;
const MAP_ITERATION = { createIterator: Map.prototype.entries, next: new Map().entries().next };
const SET_ITERATION = { createIterator: Set.prototype.values, next: new Set().values().next };

const readOwnValue = (target: unknown, key: PropertyKey): unknown =>
  target && intrinsics.getOwnPropertyDescriptor(target, key)?.value;

/** Returns "" for the `prototype` of a plain object. */
function getClassName(prototype: object | null): string {
  const name = readOwnValue(readOwnValue(prototype, "constructor"), "name");
  return typeof name === "string" && name !== "Object" ? name : "";
}

/** Returns the first entries of a `Map` or values of a `Set`: at least as many as a line can hold. */
function listItems(collection: object, isMap: boolean): unknown[] {
  const { createIterator, next } = isMap ? MAP_ITERATION : SET_ITERATION;
  const iterator = callFunction<unknown>(createIterator, collection);
  const items: unknown[] = [];
  while (items.length < MAX_TEXT_CHARS / 2) {
    const { done, value } = callFunction(next as () => IteratorResult<unknown>, iterator);
    if (done) break;
    appendItem(items, value);
  }
  return items;
}

export function formatLogArguments(args: unknown[]): string {
  let text = "";
  const isFull = () => text.length > MAX_TEXT_CHARS;
  const limitLength = (part: string) => callFunction(slice, part, 0, MAX_TEXT_CHARS + 1);

  function appendText(part: string): void {
    if (!isFull()) text += limitLength(part);
  }

  function appendMembers(value: object, keys: string[] | undefined, depth: number): void {
    const memberCount = (keys ?? (value as unknown[])).length;
    appendText(keys ? "{" : "[");
    for (let index = 0; index < memberCount && !isFull(); index++) {
      if (depth === MAX_DEPTH) {
        appendText("…");
        break;
      }
      if (index) appendText(", ");
      if (keys) appendText(`${keys[index]}: `);
      const descriptor = intrinsics.getOwnPropertyDescriptor(value, keys?.[index] ?? index);
      if (descriptor && readOwnValue(descriptor, "get")) appendText("[getter]");
      else appendValue(readOwnValue(descriptor, "value"), depth + 1);
    }
    appendText(keys ? "}" : "]");
  }

  function appendObject(value: object, depth: number): void {
    const prototype = intrinsics.getPrototypeOf(value);
    const className = getClassName(prototype);
    const toJson = className === "Date" || className === "URL" ? findOwnToJson(value) : undefined;
    if (toJson) appendText(`${callFunction(toJson as () => unknown, value)}`);
    else if (isError(value)) appendText(`${value.name}: ${value.message}`);
    else if (intrinsics.isArray(value)) appendMembers(value, undefined, depth);
    else if (prototype === MAP_PROTOTYPE || prototype === SET_PROTOTYPE) {
      appendText(`${className} `);
      appendMembers(listItems(value, prototype === MAP_PROTOTYPE), undefined, depth);
    } else {
      const keys = isView(value) ? [] : intrinsics.keys(value);
      if (className) appendText(keys.length ? `${className} ` : `[${className}]`);
      if (keys.length || !className) appendMembers(value, keys, depth);
    }
  }

  function appendValue(value: unknown, depth: number): void {
    try {
      if (typeof value === "string") appendText(depth ? intrinsics.stringify(limitLength(value)) : value);
      else if (typeof value === "function" || typeof value === "symbol") appendText(`[${typeof value}]`);
      else if (typeof value === "object" && value) appendObject(value, depth);
      else appendText(`${value}`);
    } catch {
      // For example, a revoked proxy or a cross-origin window.
      appendText("[object]");
    }
  }

  let argumentIndex = 0;
  if (args.length > 1 && typeof args[0] === "string") {
    const template = args[argumentIndex++] as string;
    for (let index = 0; index < template.length && !isFull(); index++) {
      const canSubstitute = template[index] === "%" && index + 1 < template.length && argumentIndex < args.length;
      const specifier = canSubstitute ? (template[index + 1] as string) : "";
      if (!(specifier in FORMAT_SPECIFIERS)) {
        appendText(template[index] as string);
        continue;
      }
      const argument = args[argumentIndex++];
      if (specifier !== "c") appendValue(argument, 0);
      index++;
    }
  }
  for (; argumentIndex < args.length && !isFull(); argumentIndex++) {
    if (argumentIndex) appendText(" ");
    appendValue(args[argumentIndex], 0);
  }
  return callFunction(toWellFormed, isFull() ? `${callFunction(slice, text, 0, MAX_TEXT_CHARS)}…` : text);
}
