// @ts-check
// node build.js FOLDER: bundles the page there, with assets.c, which embeds it in the server.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, extname, join, resolve } from "node:path";
import { argv } from "node:process";
import { build } from "esbuild";

/** @type {Record<string, string>} */
const MEDIA_TYPES = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
};

const outdir = resolve(argv[2]);
const { metafile } = await build({
  entryPoints: ["src/main.tsx", "src/index.html", "src/icon.svg"],
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
  logLevel: "warning",
  outdir,
});

// The bundled packages' licences ask that their notices go with them.
const packages = Object.keys(metafile.inputs).flatMap(
  (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path.replace(/^\(disabled\):/, "")) ?? [],
);
const notices = [...new Set(packages)].sort().flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => /^licen[cs]e/i.test(name))
    .map(
      (name) => `== ${folder.split("node_modules/").pop()}\n\n${readFileSync(join(folder, name))}`,
    ),
);
const licences = join(outdir, "licences.txt");
writeFileSync(licences, notices.join("\n"));

const files = [...Object.keys(metafile.outputs).map((path) => resolve(path)), licences];
const contents = files.map((path, i) => {
  const assembly = `.pushsection .rodata\nexplorer_${i}: .incbin ${JSON.stringify(path)}\n.popsection`;
  return `__asm__(${JSON.stringify(assembly)});\nextern const char explorer_${i}[];\n`;
});
const rows = files.map((path, i) => {
  const bytes = readFileSync(path);
  const etag = `"${createHash("sha256").update(bytes).digest("hex").slice(0, 16)}"`;
  const texts = [basename(path), MEDIA_TYPES[extname(path)], etag].map((t) => JSON.stringify(t));
  return `    {${texts.join(", ")}, {explorer_${i}, ${bytes.length}}},\n`;
});
writeFileSync(
  join(outdir, "assets.c"),
  `#include "api/explorer/assets.h"\n${contents.join("")}` +
    `const Asset explorer_assets[] = {\n${rows.join("")}    {0}};\n`,
);
