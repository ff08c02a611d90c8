import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { formatNotices, listCrates, listNpmPackages } from "../../extension/build/notices.mjs";

function createPackage(context, name, files, license) {
  const directory = mkdtempSync(join(tmpdir(), "margay-notices-"));
  context.after(() => rmSync(directory, { recursive: true }));
  for (const [file, text] of Object.entries(files)) writeFileSync(join(directory, file), text);
  return { name, version: "1", license, directory };
}

test("identical licence texts are deduplicated under the names of all their packages", (context) => {
  const text = formatNotices([
    createPackage(context, "a", { LICENSE: "Shared\r\nterms", "README.md": "Manual" }),
    createPackage(context, "b", { "licence-mit.txt": " Shared terms\n", NOTICE: "Credit" }),
    createPackage(context, "c", {}, "MIT"),
  ]);
  assert.equal(text.match(/Shared/g).length, 1);
  for (const section of [/a 1\nb 1\n=+\n\nShared/, /=\nb 1\n=+\n\nCredit/, /c 1\n=+\n\nPublished under MIT/]) {
    assert.match(text, section);
  }
  assert.doesNotMatch(text, /Manual/);
});

test("a licence text is omitted only if the SPDX expression is a disjunction", (context) => {
  const files = { "LICENSE-MIT": "Short terms", "LICENSE-APACHE": "Long terms" };
  assert.doesNotMatch(formatNotices([createPackage(context, "a", files, "MIT OR Apache-2.0")]), /Long terms/);
  assert.match(formatNotices([createPackage(context, "a", files, "MIT AND Apache-2.0")]), /Long terms.*Short terms/s);
});

test("a package without a licence is rejected", (context) => {
  assert.throws(() => formatNotices([createPackage(context, "a", {})]), /a declares no licence/);
});

test("runtime dependencies are listed, and development dependencies are not", () => {
  const names = [...listNpmPackages(), ...listCrates()].map(({ name }) => name);
  for (const name of ["preact", "@fontsource-variable/inter", "url", "js-sys"]) assert.ok(names.includes(name), name);
  for (const name of ["esbuild", "proptest", "serde_derive", "margay"]) assert.ok(!names.includes(name), name);
});
