// Bundles the driver, and snapshots it into a QuickJS component.
//
// Usage: node build.mjs TOOLCHAIN LIBRARIES OUTPUT, where the folders have the SDK's dependencies and this package's.

import { writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const [toolchain, libraries, output] = process.argv.slice(2);
const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const require = createRequire(join(toolchain, "package.json"));

const { outputFiles } = await require("esbuild").build({
  entryPoints: [beside("driver.js")],
  bundle: true,
  format: "esm",
  platform: "neutral",
  mainFields: ["module", "main"],
  target: "es2023",
  nodePaths: [join(libraries, "node_modules")],
  external: ["plugward:script/*"],
  write: false,
});
const { component } = await require("componentize-qjs").componentize({
  witPath: beside("../script.wit"),
  world: "node",
  jsSource: outputFiles[0].text,
  sync: true,
  // A collection would write to every page of the snapshot, and a run is short.
  disableGc: true,
});
await writeFile(output, component);
