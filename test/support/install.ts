import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { build } from "esbuild";
import { tempFolder } from "./process.ts";

export const MAIN = "out/vs/code/electron-browser/workbench/workbench.html";
export const AGENT = "out/vs/code/electron-browser/workbench/workbench-jetski-agent.html";

/** As strict as the desktop editor's: no inline script, and Trusted Types. */
export const POLICY = [
  "default-src 'none'",
  "frame-src 'self' vscode-webview:",
  "script-src 'self' 'unsafe-eval' blob:",
  "style-src 'self' 'unsafe-inline'",
  "connect-src 'self' https: ws:",
  "require-trusted-types-for 'script'",
  "trusted-types amdLoader dompurify",
].join(";");

export function workbenchPage(style: string, policy = POLICY) {
  const spread = policy.replaceAll(" ", "\n\t\t\t\t").replaceAll(";", "\n\t\t\t;\n\t\t\t");
  return `<!-- A stand-in for the editor's page -->
<!DOCTYPE html>
<html>
\t<head>
\t\t<meta charset="utf-8" />
\t\t<meta http-equiv="Content-Security-Policy" content="\n\t\t\t${spread}\n\t\t"/>
\t\t<link rel="stylesheet" href="./${style}.css">
\t</head>
\t<body aria-label=""></body>
\t<script src="./workbench.js" type="module"></script>
</html>
`;
}

export function checksumOf(content: string | Buffer) {
  return createHash("sha256").update(content).digest("base64").replace(/=+$/, "");
}

/** The files of a desktop editor that the patcher has to do with, and its user's folders. */
export function makeInstall(main: string | Buffer = workbenchPage("main")) {
  const base = tempFolder();
  const install = {
    appRoot: join(base, "My Editor", "app"),
    userData: join(base, "data"),
    extensions: join(base, "extensions"),
  };
  const at = (path: string) => join(install.appRoot, path);
  const put = (file: string, content: string | Buffer) => {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
  };
  /** As an installer does. */
  const lay = (commit: string, page = main) => {
    const pages = { [MAIN]: page, [AGENT]: workbenchPage("agent") };
    const checksums = { "vs/workbench/workbench.desktop.main.js": checksumOf("") };
    for (const [path, content] of Object.entries(pages)) {
      put(at(path), content);
      Object.assign(checksums, { [path.slice("out/".length)]: checksumOf(content) });
    }
    const product = { nameShort: "Éditeur", version: "1.107.0", commit, checksums };
    put(at("product.json"), JSON.stringify(product, null, "\t"));
    put(join(install.userData, "CachedData", commit, "chrome", "js", "index"), "stale");
  };
  lay("aaa111");

  return {
    install,
    home: join(base, "state"),
    at,
    lay,
    read: (path: string) => readFileSync(at(path), "utf8"),
    /** Every file under the editor's root, byte for byte. */
    files: () =>
      Object.fromEntries(
        readdirSync(install.appRoot, { recursive: true, withFileTypes: true })
          .filter((entry) => entry.isFile())
          .map((entry) => join(entry.parentPath, entry.name))
          .map((file) => [
            relative(install.appRoot, file).replaceAll("\\", "/"),
            readFileSync(file, "latin1"),
          ]),
      ),
  };
}

export async function bundlePatchWorker() {
  const outfile = join(tempFolder(), "patch-worker.mjs");
  const entryPoints = [join(import.meta.dirname, "patch-worker.ts")];
  await build({ entryPoints, outfile, bundle: true, platform: "node", format: "esm" });
  return outfile;
}
