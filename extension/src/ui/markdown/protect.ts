// Hides characters from the Markdown parser by replacing them with Unicode noncharacters, which valid text never
// contains.

/** Every character that can be Markdown syntax. Each maps to the noncharacter at its index. */
const SYNTAX_CHARACTERS = "\\`*_~[]()<>|#+-=.:!&@\n";
const FIRST_NONCHARACTER = 0xfdd0;
const RESERVED_CHARACTERS = /[\ufdd0-\ufdef\ufeff]/g;

/** The parser treats it as a letter, and `restoreText` removes it. */
export const FILLER = "\ufded";
/** The parser treats it as whitespace, and `restoreText` removes it. */
export const SEPARATOR = "\ufeff";
/** These two enclose a protected formula with its delimiters. */
const FORMULA_START = "\ufdee";
const FORMULA_END = "\ufdef";
const MARKED_FORMULA = /\ufdee([^\ufdee\ufdef]*)\ufdef/;

const protectCharacter = (character: string) =>
  String.fromCharCode(FIRST_NONCHARACTER + SYNTAX_CHARACTERS.indexOf(character));

/** Normalizes line endings, and removes reserved characters so that `restoreText` cannot misinterpret them. */
export const normalizeText = (text: string) => text.replace(/\r\n?/g, "\n").replace(RESERVED_CHARACTERS, "");

/** Protects the syntax characters of `text`, except line breaks. */
export const protectText = (text: string) => text.replace(/[\\`*_~[\]()<>|#+\-=.:!&@]/g, protectCharacter);

/** Turns `source` into one line without syntax, marked so that `splitFormulas` finds it in the rendered text. */
export const protectFormula = (source: string) =>
  FORMULA_START + protectText(source).replaceAll("\n", protectCharacter) + FORMULA_END;

/** The inverse of `protectText` and `protectFormula`. */
export const restoreText = (text: string) =>
  text.replace(
    RESERVED_CHARACTERS,
    (character) => SYNTAX_CHARACTERS[character.charCodeAt(0) - FIRST_NONCHARACTER] ?? "",
  );

/** Restores `text` and splits it: even indexes hold plain text, and odd indexes hold the sources of formulas. */
export const splitFormulas = (text: string) => text.split(MARKED_FORMULA).map(restoreText);
