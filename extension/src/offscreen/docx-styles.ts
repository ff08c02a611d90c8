// Resolves a run's formatting through a Word document's styles, as in ECMA-376 part 1, sections 17.7.2 and 17.7.3.
import { findChild, findDescendants, getLocalAttribute, getPropertyValue } from "./xml";

/** Bounds a `basedOn` chain, which may be circular in a damaged file. */
const MAX_STYLE_DEPTH = 20;

const isOn = (value: string | undefined) => !/^(0|false|off)$/.test(value ?? "");
const isPropertyOn = (property: Element | undefined) =>
  property !== undefined && isOn(getLocalAttribute(property, "val"));

export class WordStyles {
  readonly #stylesById: Map<string | undefined, Element>;
  readonly #defaultParagraphStyleId: string | undefined;
  readonly #defaultFormat: Element | undefined;
  readonly #inheritedProperties = new Map<string, Element | undefined>();

  constructor(part: Document | undefined) {
    const styles = findDescendants(part, "style");
    this.#stylesById = new Map(styles.map((style) => [getLocalAttribute(style, "styleId") ?? "", style]));
    const defaultStyle = styles.find(
      (style) => getLocalAttribute(style, "type") === "paragraph" && isOn(getLocalAttribute(style, "default") ?? "0"),
    );
    this.#defaultParagraphStyleId = getLocalAttribute(defaultStyle, "styleId");
    this.#defaultFormat = findChild(findDescendants(part, "rPrDefault")[0], "rPr");
  }

  getStyle(styleId: string | undefined): Element | undefined {
    return this.#stylesById.get(styleId);
  }

  /** Returns the value of the property `name` of a run. */
  getValue(run: Element, name: string): string | undefined {
    return getLocalAttribute(this.#listProperties(run, name).find(Boolean), "val");
  }

  /**
   * Whether the toggle property `name` applies to a run, or to the paragraph mark of a `pPr` element. A character
   * style and a paragraph style that both set it cancel each other.
   */
  isEnabled(run: Element, name: string): boolean {
    const [direct, character, paragraph, documentDefault] = this.#listProperties(run, name);
    if (direct) return isPropertyOn(direct);
    return isPropertyOn(documentDefault) || isPropertyOn(character) !== isPropertyOn(paragraph);
  }

  /** Lists the property `name` at each level, in order of precedence. */
  #listProperties(run: Element, name: string): (Element | undefined)[] {
    // An equation's run may have `m:rPr` before `w:rPr`.
    const format = [...run.children].find(
      ({ localName, namespaceURI }) => localName === "rPr" && !namespaceURI?.endsWith("/math"),
    );
    // `pPr` is always a paragraph's first child. A search would take quadratic time in a paragraph of many runs.
    const paragraphFormat = run.closest("p")?.firstElementChild ?? undefined;
    const paragraphStyleId = paragraphFormat?.localName === "pPr" && getPropertyValue(paragraphFormat, "pStyle");
    return [
      findChild(format, name),
      this.#findInheritedProperty(getPropertyValue(format, "rStyle"), name),
      this.#findInheritedProperty(paragraphStyleId || this.#defaultParagraphStyleId, name),
      findChild(this.#defaultFormat, name),
    ];
  }

  #findInheritedProperty(styleId: string | undefined, name: string, depth = 0): Element | undefined {
    const style = this.getStyle(styleId);
    if (!style || depth === MAX_STYLE_DEPTH) return undefined;
    const cacheKey = `${name} ${styleId}`;
    if (!this.#inheritedProperties.has(cacheKey)) {
      const property =
        findChild(findChild(style, "rPr"), name) ??
        this.#findInheritedProperty(getPropertyValue(style, "basedOn"), name, depth + 1);
      this.#inheritedProperties.set(cacheKey, property);
    }
    return this.#inheritedProperties.get(cacheKey);
  }
}

/**
 * Removes the hidden runs of `part`, each equation or part of one that has only hidden runs, and each paragraph that has
 * only hidden runs and a hidden paragraph mark.
 */
export function removeHiddenText(part: Document, styles: WordStyles): void {
  for (const run of findDescendants(part, "r")) {
    if (!styles.isEnabled(run, "vanish")) continue;
    const paragraph = run.closest("p");
    let ancestor = run.closest("oMath") && run.parentElement;
    run.remove();
    while (ancestor?.namespaceURI?.endsWith("/math") && !ancestor.querySelector("r")) {
      const parent = ancestor.parentElement;
      ancestor.remove();
      ancestor = parent;
    }
    if (!paragraph || paragraph.querySelector("r")) continue;
    const format = findChild(paragraph, "pPr");
    if (format && styles.isEnabled(format, "vanish")) paragraph.remove();
  }
}
