// Bundles a plugin with the SDK, and snapshots it into a QuickJS component.
//
// Usage: node build.mjs TOOLCHAIN ENTRY OUTPUT, where TOOLCHAIN has this package's dependencies.

import { writeFile } from "node:fs/promises";
import { createRequire, isBuiltin, SourceMap } from "node:module";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const [toolchain, entry, output] = process.argv.slice(2);
const sdk = (path) => fileURLToPath(new URL(path, import.meta.url));
const require = createRequire(join(toolchain, "package.json"));

/** esbuild's own advice is to bundle for Node, which a plugin does not run on. */
const withoutNode = {
  name: "plugward",
  setup(build) {
    const text = "A plugin has none of Node's modules; use the SDK's `files`, `http` and `env`, or a package from npm";
    build.onResolve({ filter: /^[^.]/ }, async ({ path, kind, resolveDir, pluginData: isRetry }) => {
      if (isRetry || !isBuiltin(path)) return undefined;
      // A package may have the name of a module, as `buffer` does.
      const { errors } = await build.resolve(path, { kind, resolveDir, pluginData: true });
      return errors.length > 0 ? { errors: [{ text }] } : undefined;
    });
  },
};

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
    plugins: [withoutNode],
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

/** Why top-level code failed, in terms of the author's files. */
function explain({ message }, lines) {
  const called = /unknown import: `.*#(.*?)`/.exec(message)?.[1];
  if (called) return `Top-level code runs at build time, and cannot ask the host for ${called}; use a handler.`;
  const locate = (_, frame, line) => (lines[line - 1] ? `${frame}(${lines[line - 1]})` : "");
  return message
    .replace(/^.*module evaluation: /, "Top-level code failed, at build time: ")
    .replace(/(\n +at .*)\(.*:(\d+):\d+\)/g, locate);
}

// esbuild prints its own errors.
const bundled = await bundle().catch((error) => (error.errors ? process.exit(1) : Promise.reject(error)));
const lines = origins(bundled);
try {
  const { component } = await require("componentize-qjs").componentize({
    witPath: sdk("../../wit"),
    jsSource: `${bundled.code}\nglobalThis.plugwardOrigins = ${JSON.stringify(lines.join("\n"))};`,
    sync: true,
  });
  await writeFile(output, component);
} catch (error) {
  console.error(explain(error, lines));
  process.exitCode = 1;
}
