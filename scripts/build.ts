import { build } from "esbuild";

await build({
  bundle: true,
  logLevel: "warning",
  entryPoints: ["main.ts", "style.css", "index.html"].map((file) => `sandbox/page/browser/${file}`),
  loader: { ".html": "copy" },
  outdir: "dist/page",
  format: "esm",
  minify: true,
});
