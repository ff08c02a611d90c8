// Computes list numbers, which a Word document does not store.
import { findChild, findDescendants, getLocalAttribute, getPropertyValue } from "./xml";

const LEVEL_COUNT = 9;
const ROMAN_NUMERALS = {
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
};

function toRomanNumeral(count: number): string {
  const [letters, value] = Object.entries(ROMAN_NUMERALS).find(([, value]) => value <= count) ?? [];
  return value ? letters + toRomanNumeral(count - value) : "";
}

/** Formats `count` as letters or Roman numerals. Any other `format` produces digits. */
function formatListNumber(count: number, format = ""): string {
  const [, letterCase, kind] = /^(lower|upper)(Letter|Roman)$/.exec(format) ?? [];
  if (!kind || !(count >= 1 && count < 4000)) return `${count}`;
  const letter = String.fromCharCode(97 + ((count - 1) % 26));
  const text = kind === "Roman" ? toRomanNumeral(count) : letter.repeat(Math.ceil(count / 26));
  return letterCase === "upper" ? text.toUpperCase() : text;
}

const indexByAttribute = (nodes: Element[], name: string) =>
  new Map(nodes.map((node) => [getLocalAttribute(node, name), node]));

/**
 * Returns a function that maps each successive paragraph's `listId` and `depth` to a number such as "3.1", or to
 * undefined for a bullet.
 */
export function createListCounter(numbering: Document | undefined) {
  const lists = indexByAttribute(findDescendants(numbering, "num"), "numId");
  const definitions = indexByAttribute(findDescendants(numbering, "abstractNum"), "abstractNumId");
  /** Lists with the same definition share counters, unless one has a `startOverride`. */
  const counters = new Map<Element | undefined, number[]>();
  const startedLevels = new Set<string>();

  return (listId: string | undefined, depth: number): string | undefined => {
    const list = lists.get(listId);
    const definition = definitions.get(getPropertyValue(list, "abstractNumId"));
    if (!definition || !(depth >= 0 && depth < LEVEL_COUNT)) return;
    const [levels, overrides] = [
      indexByAttribute(findDescendants(definition, "lvl"), "ilvl"),
      indexByAttribute(findDescendants(list, "lvlOverride"), "ilvl"),
    ];
    const getLevel = (levelIndex: number) =>
      findChild(overrides.get(`${levelIndex}`), "lvl") ?? levels.get(`${levelIndex}`);
    const getStartOverride = (levelIndex: number) => getPropertyValue(overrides.get(`${levelIndex}`), "startOverride");
    const getStartValue = (levelIndex: number) =>
      Number(getStartOverride(levelIndex) ?? getPropertyValue(getLevel(levelIndex), "start") ?? 0);

    const counts = counters.get(definition)?.slice(0, depth + 1) ?? [];
    const previousCount =
      getStartOverride(depth) && !startedLevels.has(`${listId} ${depth}`) ? undefined : counts[depth];
    counts[depth] = previousCount === undefined ? getStartValue(depth) : previousCount + 1;
    counters.set(definition, counts);
    startedLevels.add(`${listId} ${depth}`);

    if (getPropertyValue(getLevel(depth), "numFmt") === "bullet") return;
    const formatLevelNumber = (levelIndex: number) =>
      formatListNumber(
        counts[levelIndex] ?? getStartValue(levelIndex),
        getPropertyValue(getLevel(levelIndex), "numFmt"),
      );
    return getPropertyValue(getLevel(depth), "lvlText")
      ?.slice(0, 100)
      .replace(/%([1-9])/g, (_, levelNumber) => formatLevelNumber(levelNumber - 1));
  };
}
