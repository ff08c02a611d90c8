// Writes Word's equations (OMML) and MathML on one line, such as `(3/4)×10^5`.
import { formatOperand, formatSubscript } from "./notation";
import { findChild, getLocalAttribute, getPropertyValue } from "./xml";

const groupTerm = (text: string) => (/^\p{L}$/u.test(text) ? text : formatOperand(text));

const formatFraction = (numerator = "", denominator = "") => `(${groupTerm(numerator)}/${groupTerm(denominator)})`;

const formatScripts = (base = "", subscript = "", superscript = "") =>
  base + formatSubscript(subscript) + (/^[′″']*$/.test(superscript) ? superscript : `^${formatOperand(superscript)}`);

const formatRoot = (radicand = "", degree = "") => (degree ? `root(${degree}, ${radicand})` : `√(${radicand})`);

export function formatWordEquation(node: Element | undefined): string {
  if (!node) return "";
  const formatPart = (name: string) => formatWordEquation(findChild(node, name));
  const formatParts = (name: string) =>
    [...node.children].filter(({ localName }) => localName === name).map(formatWordEquation);
  const getProperty = (name: string) => getPropertyValue(findChild(node, `${node.localName}Pr`), name);
  switch (node.localName) {
    case "t":
      return node.textContent;
    case "del":
    case "moveFrom":
      return "";
    case "f":
      return getProperty("type") === "noBar"
        ? `${formatPart("num")}; ${formatPart("den")}`
        : formatFraction(formatPart("num"), formatPart("den"));
    case "sSup":
    case "sSub":
    case "sSubSup":
      return formatScripts(formatPart("e"), formatPart("sub"), formatPart("sup"));
    case "sPre":
      return `${formatScripts("", formatPart("sub"), formatPart("sup"))} ${formatPart("e")}`;
    case "limLow":
      return `${formatScripts(formatPart("e"), formatPart("lim"))} `;
    case "limUpp":
      return `${formatScripts(formatPart("e"), "", formatPart("lim"))} `;
    case "rad":
      return formatRoot(formatPart("e"), formatPart("deg"));
    case "nary":
      return `${formatScripts(getProperty("chr") ?? "∫", formatPart("sub"), formatPart("sup"))} (${formatPart("e")})`;
    case "d":
      return `${getProperty("begChr") ?? "("}${formatParts("e").join(getProperty("sepChr") ?? "|")}${getProperty("endChr") ?? ")"}`;
    case "func":
      return `${formatPart("fName")}(${formatPart("e")})`;
    case "acc":
      return groupTerm(formatPart("e")) + (getProperty("chr") ?? "\u0302");
    case "bar":
      return `bar(${formatPart("e")})`;
    case "m":
      return `[${formatParts("mr").join("; ")}]`;
    case "mr":
      return formatParts("e").join(", ");
    case "eqArr":
      return formatParts("e").join("; ");
    case "oMathPara":
      return formatParts("oMath").join("; ");
    default:
      return [...node.children].map(formatWordEquation).join("");
  }
}

export function formatMathMl(node: Element): string {
  if (node.localName.startsWith("annotation") || node.localName === "mphantom") return "";
  if (node.localName === "mspace") return " ";
  // Invisible operators: function application, times, separator and plus.
  if (!node.firstElementChild) return node.textContent.trim().replace(/[\u2061-\u2064]/g, " ");
  const parts = [...node.children].map(formatMathMl);
  const [first, second, third] = parts;
  switch (node.localName) {
    case "mfrac":
      return Number.parseFloat(getLocalAttribute(node, "linethickness") ?? "") === 0
        ? parts.join("; ")
        : formatFraction(first, second);
    case "msup":
    case "mover":
      return formatScripts(first, "", second);
    case "msub":
    case "munder":
      return formatScripts(first, second);
    case "msubsup":
    case "munderover":
      return `${formatScripts(first, second, third)} `;
    case "msqrt":
      return formatRoot(parts.join(""));
    case "mroot":
      return formatRoot(first, second);
    case "mfenced":
      return `${getLocalAttribute(node, "open") ?? "("}${parts.join(", ")}${getLocalAttribute(node, "close") ?? ")"}`;
    case "mtable":
      return `[${parts.join("; ")}]`;
    case "mtr":
      return parts.join(", ");
    default:
      return parts.join("");
  }
}
