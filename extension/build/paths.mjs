import { readdirSync } from "node:fs";
import { basename, join, sep } from "node:path";

/**
 * Resolves path segments against the repository root.
 * @param {string[]} segments
 */
export const resolveFromRoot = (...segments) => join(import.meta.dirname, "../..", ...segments);

/** @param {string} extensionDirectory a directory in dist */
export const getSourceMapDirectory = (extensionDirectory) =>
  resolveFromRoot("target/source-maps", basename(extensionDirectory));

/**
 * Finds the files under extension/src whose relative path matches `pattern`, with its first capture group as `name`.
 * @param {RegExp} pattern
 */
export function findSources(pattern) {
  return readdirSync(resolveFromRoot("extension/src"), { recursive: true, encoding: "utf8" })
    .sort()
    .flatMap((file) => {
      const match = pattern.exec(file.replaceAll(sep, "/"));
      return match ? [{ path: resolveFromRoot("extension/src", file), name: match[1] ?? file }] : [];
    });
}
