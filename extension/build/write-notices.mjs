// Writes THIRD-PARTY-NOTICES.txt into each directory on the command line.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ensureSnapshotPackage } from "./model-snapshot.mjs";
import { formatNotices, listCrates, listNpmPackages } from "./notices.mjs";

const snapshotPackage = ensureSnapshotPackage();
const snapshotName = `Model data from models.dev (MIT, Copyright (c) 2025 models.dev), in ${snapshotPackage.name}`;
const text = formatNotices([...listNpmPackages(), { ...snapshotPackage, name: snapshotName }, ...listCrates()]);
for (const outputDirectory of process.argv.slice(2))
  writeFileSync(join(outputDirectory, "THIRD-PARTY-NOTICES.txt"), text);
