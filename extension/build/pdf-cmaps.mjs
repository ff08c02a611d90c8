import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { resolveFromRoot } from "./paths.mjs";

/** The character maps that Chinese, Japanese and Korean PDFs use in practice: under half of all by size. */
const CMAP_FILE_PATTERN = new RegExp(
  [
    "Adobe-\\w+-UCS2",
    "Uni(GB|CNS|JIS|KS)-(UTF16|UCS2-HW)-[HV]",
    "(GB|GBK|GBpc|KSC)-EUC-[HV]",
    "(GBK2K|B5pc|ETen-B5|ETenms-B5|HKscs-B5|KSCms-UHC|KSCms-UHC-HW|EUC)-[HV]",
    "(83pv|90ms|90msp|90pv)-RKSJ-[HV]",
    "[HV]",
  ]
    .map((name) => `^${name}\\.bcmap$`)
    .join("|"),
);

/**
 * Copies the character maps, which pdf.js loads by URL.
 * @param {string} outputDirectory
 */
export function copyPdfCmaps(outputDirectory) {
  const packageDirectory = resolveFromRoot("node_modules/pdfjs-dist");
  for (const name of readdirSync(join(packageDirectory, "cmaps"))) {
    if (CMAP_FILE_PATTERN.test(name) || name === "LICENSE")
      cpSync(join(packageDirectory, "cmaps", name), join(outputDirectory, name));
  }
}
