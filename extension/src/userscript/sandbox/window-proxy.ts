// The window proxy of a page-world script. It exposes native members, hides the page's globals, and keeps writes
// private.
import {
  type AnyFunction,
  addListener,
  bind,
  callFunction,
  createDict,
  type Dict,
  forEachItem,
  intrinsics,
  pageWindow,
  removeEventListener,
} from "./builtins";

type PropertyMap = Record<PropertyKey, unknown>;
const realWindow = pageWindow as unknown as PropertyMap;

/** No page script has run yet, so all these keys are native. */
const NATIVE_OWN_KEYS = intrinsics.ownKeys(pageWindow);
const INHERITED_KEYS = ["addEventListener", "removeEventListener", "dispatchEvent", "constructor", "__proto__"];
const {
  hasOwnProperty: hasOwn,
  isPrototypeOf,
  propertyIsEnumerable,
  toString: asString,
  valueOf: asValue,
} = Object.prototype;
const OBJECT_MEMBERS = createDict<PropertyMap>({
  hasOwnProperty: hasOwn,
  isPrototypeOf,
  propertyIsEnumerable,
  toString: asString,
  valueOf: asValue,
  [Symbol.toStringTag]: "Window",
});
/** Assignments to these keys are forwarded to the real window. */
const FORWARDED_KEYS = createDict<PropertyMap>({ location: true, name: true, status: true, opener: true });
const READONLY_KEYS = createDict<PropertyMap>({ window: true, top: true, document: true });

let nativeKeys: PropertyMap | undefined;

function isNativeKey(key: PropertyKey): boolean {
  if (!nativeKeys) {
    const names = createDict<PropertyMap>();
    const addKey = (name: PropertyKey) => {
      names[name] = true;
    };
    forEachItem(NATIVE_OWN_KEYS, addKey);
    forEachItem(INHERITED_KEYS, addKey);
    nativeKeys = names;
  }
  return key in nativeKeys;
}

/** `window[0]` is a frame. */
const isFrameIndex = (key: PropertyKey) => typeof key === "string" && `${+key}` === key && key in pageWindow;
const isEventHandlerKey = (key: PropertyKey): key is string =>
  typeof key === "string" && key[0] === "o" && key[1] === "n" && isNativeKey(key);
/**
 * A bound `eval` would not see the script's scope, and a bound constructor such as `webkitURL` would lose its static
 * members. Native constructors have a non-writable `prototype`, unlike a page function that replaces a method.
 */
const needsBinding = (key: string, value: object) =>
  (key[0] as string) >= "a" &&
  key !== "eval" &&
  intrinsics.getOwnPropertyDescriptor(value, "prototype")?.writable !== false;

/** `scope` stores the properties that the script sets, which are therefore also its globals. */
export function createWindowProxy(scope: PropertyMap): Window {
  const boundMethods = createDict<Dict<{ original: unknown; method: unknown }>>();
  const handlers = createDict<Dict<{ handler: unknown; listener: AnyFunction }>>();

  function readProperty(key: PropertyKey): unknown {
    if (key in scope) return scope[key];
    if (key in OBJECT_MEMBERS) return OBJECT_MEMBERS[key];
    if (isEventHandlerKey(key)) return handlers[key]?.handler ?? null;
    if (!isNativeKey(key) && !isFrameIndex(key)) return undefined;
    const value = realWindow[key];
    if (value === pageWindow) return windowProxy;
    if (typeof value !== "function" || typeof key !== "string" || !needsBinding(key, value)) return value;
    if (boundMethods[key]?.original !== value)
      boundMethods[key] = { original: value, method: callFunction(bind, value, pageWindow) };
    return boundMethods[key]?.method;
  }

  /** Registers `handler` as an event listener, so that it does not replace the page's handler. */
  function setHandler(key: string, handler: unknown): void {
    let type = "";
    for (let index = 2; index < key.length; index++) type += key[index];
    const previous = handlers[key];
    if (previous) callFunction(removeEventListener, pageWindow, type, previous.listener);
    const listener = (event: Event) => {
      if (typeof handler !== "function") return;
      const isError = type === "error" && "lineno" in event;
      const { message, filename, lineno, colno, error } = event as ErrorEvent;
      const result: unknown = intrinsics.apply(
        handler,
        windowProxy,
        isError ? [message, filename, lineno, colno, error] : [event],
      );
      if (type === "beforeunload" ? result != null : result === isError) event.preventDefault();
    };
    const isObject = typeof handler === "function" || typeof handler === "object";
    handlers[key] = { handler: isObject ? handler : null, listener };
    addListener(pageWindow, type, listener);
  }

  const traps: ProxyHandler<PropertyMap> = {
    get: (_, key) => readProperty(key),
    has: (_, key) => key in scope || key in OBJECT_MEMBERS || isNativeKey(key) || isFrameIndex(key),
    set(_, key, value) {
      if (key in READONLY_KEYS) return false;
      if (key in FORWARDED_KEYS) realWindow[key] = value;
      else if (!(key in scope) && isEventHandlerKey(key)) setHandler(key, value);
      else scope[key] = value;
      return true;
    },
    getOwnPropertyDescriptor(_, key) {
      const descriptor = intrinsics.getOwnPropertyDescriptor(scope, key);
      if (descriptor || !isNativeKey(key)) return descriptor && createDict(descriptor);
      const enumerable = intrinsics.getOwnPropertyDescriptor(pageWindow, key)?.enumerable ?? false;
      return createDict({ value: readProperty(key), writable: true, configurable: true, enumerable });
    },
    ownKeys() {
      const names = createDict<PropertyMap>();
      const addKey = (name: PropertyKey) => {
        names[name] = true;
      };
      forEachItem(NATIVE_OWN_KEYS, addKey);
      forEachItem(intrinsics.ownKeys(scope), addKey);
      return intrinsics.ownKeys(names);
    },
  };
  const windowProxy = new intrinsics.Proxy(scope, createDict(traps)) as unknown as Window;
  scope.window = scope.self = scope.globalThis = scope.frames = windowProxy;
  if (pageWindow.top === pageWindow) scope.top = scope.parent = windowProxy;
  return windowProxy;
}
