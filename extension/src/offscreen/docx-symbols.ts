// Word stores a character of the Symbol font by its code in that font, not in Unicode.
import { getLocalAttribute } from "./xml";

/** Runs of consecutive codes, by their first code. */
const SYMBOL_FONT: [number, string][] = [
  [0x20, " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"],
  [0x61, "αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"],
  [0xa2, "′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…"],
  [0xc4, "⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓"],
  [0xe5, "∑"],
  [0xf2, "∫"],
];

/** The text of a `w:sym` element. A pictogram of another font has no known equivalent. */
export function getSymbolText(symbol: Element): string {
  const code = Number.parseInt(getLocalAttribute(symbol, "char") ?? "", 16) & 0xff;
  const [firstCode = 0, characters = ""] = SYMBOL_FONT.findLast(([firstCode]) => firstCode <= code) ?? [];
  return (getLocalAttribute(symbol, "font") === "Symbol" && characters[code - firstCode]) || "[symbol]";
}
