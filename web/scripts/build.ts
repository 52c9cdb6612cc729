// Builds dist/, which is committed so that the server compiles without Node.
// With --verify it writes nothing, and fails if dist/ differs from what the source builds.
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import { build, type BuildOptions } from "esbuild";

type Files = Map<string, Buffer>;

const WIDGET_MAX_GZIP_BYTES = 60_000;
const root = join(import.meta.dirname, "..");
const dist = join(root, "dist");

async function bundle(name: string, entry: string, options: BuildOptions = {}): Promise<Files> {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: { [name]: entry },
    outdir: dist,
    bundle: true,
    minify: true,
    format: "iife",
    target: ["chrome123", "firefox128", "safari18"],
    legalComments: "none",
    ...options,
    write: false,
  });
  return new Map(outputFiles.map((file) => [basename(file.path), Buffer.from(file.contents)]));
}

async function readFolder(folder: string): Promise<Files> {
  const files: Files = new Map();
  for (const name of await readdir(folder)) files.set(name, await readFile(join(folder, name)));
  return files;
}

/** Minifying drops the licence comments of the bundled libraries, so their texts ship beside them. */
async function licences(): Promise<Buffer> {
  const manifest = JSON.parse(await readFile(join(root, "package.json"), "utf8")) as { dependencies: object };
  let text = "";
  for (const library of Object.keys(manifest.dependencies)) {
    const folder = join(root, "node_modules", library);
    const name = (await readdir(folder)).sort().find((file) => /^licen[cs]e/i.test(file));
    if (!name) throw new Error(`${library} has no licence file`);
    text += `==== ${library} ====\n\n${await readFile(join(folder, name), "utf8")}\n`;
  }
  return Buffer.from(text);
}

async function buildAll(): Promise<Files> {
  const chatCss = String((await bundle("chat", "src/chat/styles/index.css")).get("chat.css"));
  return new Map([
    ...(await readFolder(join(root, "static"))),
    ...(await bundle("widget", "src/chat/main.tsx", {
      define: { CHAT_CSS: JSON.stringify(chatCss) },
      banner: { js: "/* Cartwright chat. Bundled libraries: see assets/licences.txt on this server. */" },
    })),
    ...(await bundle("admin", "src/admin/main.tsx")),
    ...(await bundle("docs", "src/docs/main.tsx")),
    ["licences.txt", await licences()],
  ]);
}

async function verify(files: Files): Promise<void> {
  const committed = await readFolder(dist);
  const names = new Set([...files.keys(), ...committed.keys()]);
  const stale = [...names].filter((name) => String(files.get(name)) !== String(committed.get(name)));
  if (stale.length) throw new Error(`dist/ is out of date (${stale.join(", ")}): run "npm run build"`);
}

async function write(files: Files): Promise<void> {
  await mkdir(dist, { recursive: true });
  for (const name of await readdir(dist)) if (!files.has(name)) await rm(join(dist, name));
  for (const [name, contents] of files) await writeFile(join(dist, name), contents);
}

const files = await buildAll();
await (process.argv.includes("--verify") ? verify(files) : write(files));

const widgetBytes = gzipSync(files.get("widget.js") ?? "").length;
console.log(`widget.js: ${widgetBytes} bytes gzipped, of ${WIDGET_MAX_GZIP_BYTES} allowed`);
if (widgetBytes > WIDGET_MAX_GZIP_BYTES) throw new Error("widget.js is too large");
