// Collects the licences of the npm packages, fonts and crates that the extension includes.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { resolveFromRoot } from "./paths.mjs";

/** @typedef {{ name: string, version: string, license?: string, directory: string }} Package */

const LICENCE_FILE_PATTERN = /^(licen[cs]e|copying|copyright|notice|unlicense)/i;
/** Margay uses dual-licensed packages under MIT. */
const MIT_OR_APACHE = /^(MIT( OR |\/)Apache-2.0|Apache-2.0( OR |\/)MIT)$/;
const SEPARATOR = "=".repeat(80);

/** @returns {Package[]} */
export function listNpmPackages() {
  const { packages } = JSON.parse(readFileSync(resolveFromRoot("package-lock.json"), "utf8"));
  // The optional ones are native modules for Node.
  return Object.entries(packages)
    .filter(([path, { dev, optional, devOptional }]) => path && !dev && !optional && !devOptional)
    .map(([path, { version, license }]) => {
      return { name: path.replace(/.*node_modules\//, ""), version, license, directory: resolveFromRoot(path) };
    });
}

/** @returns {Package[]} */
export function listCrates() {
  const target = "wasm32-unknown-unknown";
  /** @param {string} command */
  const runCargo = (command) =>
    execFileSync("cargo", [...command.split(" "), "--locked", "--features=parts"], {
      cwd: resolveFromRoot(),
      encoding: "utf8",
      maxBuffer: 2 ** 28,
    });
  const tree = runCargo(`tree --target ${target} --edges normal,no-proc-macro --prefix none`);
  const linkedCrates = new Set(tree.match(/^\S+ v\S+/gm));
  /** @type {(Package & { source: string | null, manifest_path: string })[]} */
  const resolvedPackages = JSON.parse(runCargo(`metadata --format-version 1 --filter-platform ${target}`)).packages;
  return resolvedPackages
    .filter(({ name, version, source }) => source && linkedCrates.has(`${name} v${version}`))
    .map(({ name, version, license, manifest_path }) => ({
      name,
      version,
      license,
      directory: dirname(manifest_path),
    }));
}

/** @param {Package} dependency */
function readLicenceTexts({ name, license, directory }) {
  const licenceFiles = readdirSync(directory, { withFileTypes: true })
    .filter((file) => file.isFile() && LICENCE_FILE_PATTERN.test(file.name))
    .map((file) => file.name);
  const usesMit = MIT_OR_APACHE.test(license ?? "") && licenceFiles.some((file) => /mit/i.test(file));
  const files = licenceFiles.filter((file) => !(usesMit && /apache/i.test(file)));
  const texts = files.map((file) => readFileSync(join(directory, file), "utf8").replaceAll("\r\n", "\n").trim());
  if (texts.length > 0) return texts.sort();
  if (!license) throw new Error(`${name} declares no licence. Determine its terms before shipping it.`);
  return [`Published under ${license}, without a licence file.`];
}

/**
 * Lists each distinct licence text once, below the packages that it covers. Whitespace is ignored in the comparison.
 * @param {Package[]} packages
 */
export function formatNotices(packages) {
  /** @type {Map<string, { text: string, names: Set<string> }>} */
  const groups = new Map();
  for (const dependency of packages) {
    for (const text of readLicenceTexts(dependency)) {
      const key = text.replace(/\s+/g, " ");
      const group = groups.get(key) ?? { text, names: new Set() };
      group.names.add(`${dependency.name} ${dependency.version}`);
      groups.set(key, group);
    }
  }
  const sections = [...groups.values()].map(({ text, names }) => [SEPARATOR, ...names, SEPARATOR, "", text].join("\n"));
  return `${["Margay includes the following software and fonts.", ...sections].join("\n\n")}\n`;
}
