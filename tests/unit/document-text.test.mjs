import assert from "node:assert/strict";
import { test } from "node:test";
import { importSource } from "./support/import-source.mjs";

const { createListCounter } = await importSource("offscreen/docx-lists.ts");
const { getSymbolText } = await importSource("offscreen/docx-symbols.ts");
const { formatSubscript, formatSuperscript } = await importSource("offscreen/notation.ts");
const { formatCell, formatTable } = await importSource("offscreen/table.ts");

/** Creates an object with the members of `Element` that offscreen/xml.ts reads. */
function createElement(localName, attributes, ...children) {
  return {
    localName,
    children,
    attributes: Object.entries(attributes).map(([localName, value]) => ({ localName, value: String(value) })),
    getElementsByTagNameNS: (_, name) =>
      children.flatMap((child) => [
        ...(child.localName === name ? [child] : []),
        ...child.getElementsByTagNameNS(_, name),
      ]),
  };
}

const createProperties = (values) => Object.entries(values).map(([name, val]) => createElement(name, { val }));

/** Lists 1, 2 and 3 share `levels`, and list 3 restarts at 7. */
function createCounter(...levels) {
  const createLevel = (level, ilvl) => createElement("lvl", { ilvl }, ...createProperties({ start: 1, ...level }));
  const createList = (numId, ...overrides) =>
    createElement("num", { numId }, ...createProperties({ abstractNumId: 0 }), ...overrides);
  const restartOverride = createElement("lvlOverride", { ilvl: 0 }, ...createProperties({ startOverride: 7 }));
  const definition = createElement("abstractNum", { abstractNumId: 0 }, ...levels.map(createLevel));
  return createListCounter(
    createElement("numbering", {}, definition, createList(1), createList(2), createList(3, restartOverride)),
  );
}

test("a nested level restarts under each parent, and a bullet has no number", () => {
  const getLabel = createCounter(
    { lvlText: "%1." },
    { numFmt: "lowerLetter", lvlText: "%1(%2)" },
    { numFmt: "bullet", lvlText: "o" },
  );
  assert.deepEqual(
    [0, 1, 1, 2, 0, 1, 9].map((depth) => getLabel("1", depth)),
    ["1.", "1(a)", "1(b)", undefined, "2.", "2(a)", undefined],
  );
});

test("lists with one definition share a counter, unless one overrides the start", () => {
  const getLabel = createCounter({ lvlText: "%1" });
  assert.deepEqual(
    [..."12330"].map((listId) => getLabel(listId, 0)),
    ["1", "2", "7", "8", undefined],
  );
});

test("letters repeat after z, and Roman numerals end at 3999", () => {
  for (const [numFmt, start, expected] of [
    ["lowerLetter", 26, "z"],
    ["upperLetter", 28, "BB"],
    ["upperRoman", 1994, "MCMXCIV"],
    ["lowerRoman", 4000, "4000"],
    ["chineseCounting", 3, "3"],
  ]) {
    assert.equal(createCounter({ numFmt, start, lvlText: "%1" })("1", 0), expected);
  }
});

test("characters of the Symbol font map to Unicode", () => {
  const readSymbol = (char, font = "Symbol") => getSymbolText(createElement("sym", { font, char }));
  assert.equal(["F061", "F057", "F0B1", "00A5", "F0E5"].map((code) => readSymbol(code)).join(""), "αΩ±∞∑");
  assert.equal(readSymbol("F061", "Wingdings"), "[symbol]");
});

test("superscripts and subscripts keep their meaning in plain text", () => {
  assert.deepEqual(["5", "-3", " n+1 ", "th", "[2]", " "].map(formatSuperscript), [
    "^5",
    "^(-3)",
    " ^(n+1) ",
    "th",
    "[2]",
    " ",
  ]);
  assert.deepEqual(["12", "max"].map(formatSubscript), ["₁₂", "_(max)"]);
});

test("a table's header is as wide as its widest row, and cells are escaped", () => {
  const sparseRow = Object.assign([], { 2: formatCell(" a|b\n c ") });
  assert.equal(formatTable([["x"], sparseRow]), "| x |  |  |\n| --- | --- | --- |\n|  |  | a\\|b c |");
  assert.equal(formatTable([[]]), "");
});
