// Bundles a plugin with the SDK, and snapshots it into a QuickJS component.
//
// Usage: node build.mjs TOOLCHAIN ENTRY OUTPUT, where TOOLCHAIN has this package's dependencies.

import { writeFile } from "node:fs/promises";
import { createRequire, SourceMap } from "node:module";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const [toolchain, entry, output] = process.argv.slice(2);
const sdk = (path) => fileURLToPath(new URL(path, import.meta.url));
const require = createRequire(join(toolchain, "package.json"));

async function bundle() {
  const { outputFiles } = await require("esbuild").build({
    stdin: {
      contents: `
        import { serve } from ${JSON.stringify(sdk("src/serve.ts"))};
        import register from ${JSON.stringify(resolve(entry))};
        export const handlers = serve(register);`,
      resolveDir: ".",
    },
    bundle: true,
    format: "esm",
    platform: "neutral",
    mainFields: ["module", "main"],
    target: "es2023",
    // The engine runs no promise jobs during a call, so `await` has to use the SDK's own promises.
    supported: { "async-await": false, "async-generator": false, "for-await": false },
    alias: { plugward: sdk("src/index.ts") },
    external: ["plugward:plugin/*"],
    outfile: "bundle.js",
    sourcemap: "external",
    write: false,
  });
  const [map, code] = outputFiles.map((file) => file.text);
  return { code, map: new SourceMap(JSON.parse(map)) };
}

/** For each line of the bundle, the author's `file:line`; empty where the code is the SDK's. */
function origins({ code, map }) {
  return code.split("\n").map((text, line) => {
    const { generatedLine, originalSource, originalLine } = map.findEntry(line, text.length);
    const isAuthors = generatedLine === line && !originalSource.includes("plugin-sdk/typescript/");
    return isAuthors ? `${originalSource}:${originalLine + 1}` : "";
  });
}

try {
  const bundled = await bundle();
  const { component } = await require("componentize-qjs").componentize({
    witPath: sdk("../../wit"),
    jsSource: `${bundled.code}\nglobalThis.plugwardOrigins = ${JSON.stringify(origins(bundled).join("\n"))};`,
    sync: true,
  });
  await writeFile(output, component);
} catch (error) {
  // esbuild has printed its own errors.
  if (!error.errors) console.error(error.message);
  process.exitCode = 1;
}
