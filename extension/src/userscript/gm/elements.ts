import {
  appendItem,
  callFunction,
  captureGetter,
  createDict,
  type Dict,
  Error,
  forEachEntry,
} from "../sandbox/builtins";
import type { GmFunctions, ScriptContext } from "./script";

const getHead = captureGetter<Node | null>(Document.prototype, "head");
const getBody = captureGetter<Node | null>(Document.prototype, "body");
const getRootElement = captureGetter<Node>(Document.prototype, "documentElement");
const HEAD_TAGS = createDict<Dict<true>>({ script: true, style: true, link: true, meta: true });

export function createElementFunctions(script: ScriptContext): GmFunctions {
  function addElement(
    parent: Node | null | undefined,
    tag: string,
    inputAttributes: Dict<unknown> | undefined,
  ): Element {
    const attributes: [string, string][] = [];
    const properties = createDict<Dict<unknown>>();
    forEachEntry(createDict(inputAttributes), (name, value) => {
      if (typeof value === "string" || typeof value === "number") appendItem(attributes, [name, `${value}`]);
      else if (value !== undefined) properties[name] = value;
    });
    const container =
      parent ?? callFunction(HEAD_TAGS[tag] ? getHead : getBody, document) ?? callFunction(getRootElement, document);
    const element = script.world.addElement(script, container, { tag, attributes }, (createdElement) =>
      forEachEntry(properties, (name, value) => {
        (createdElement as unknown as Dict<unknown>)[name] = value;
      }),
    );
    if (!element) throw new Error(`"${tag}" or one of its attributes is not a valid name.`);
    return element;
  }

  return {
    GM_addStyle: (css) => addElement(null, "style", { textContent: `${css}` }),
    GM_addElement: (parentOrTag, tagOrAttributes, attributes) =>
      typeof parentOrTag === "string"
        ? addElement(null, parentOrTag, tagOrAttributes)
        : addElement(parentOrTag, `${tagOrAttributes}`, attributes),
  };
}
