// Builds what a package holds, for `npm pack` and for an install from a git URL.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

const root = new URL("..", import.meta.url);

const { env } = process;

// With -g, npm links its temporary clone into the place that it is installing to, then deletes it.
if (env._PACOTE_NO_PREPARE_ && env.npm_config_global === "true") {
  console.error(
    "npm cannot install a package that needs building from a git URL with -g.\n" +
      "Run `npm pack <git URL>`, and then `npm install -g` on the file that it writes.",
  );
  process.exit(1);
}

if (!env.GRAVITY_RELAY_INSTALLING) {
  // `npm pack` in a fresh clone installs nothing first.
  if (!existsSync(new URL("node_modules/tsx", root))) await import("./install.mjs");
  for (const script of ["scripts/build.ts", "scripts/package.ts"]) {
    // Standard output is npm's: scripts read the tarball's name from it.
    const options = { cwd: root, stdio: ["ignore", "ignore", "inherit"] };
    const { status } = spawnSync(process.execPath, ["--import", "tsx", script], options);
    if (status !== 0) process.exit(status ?? 1);
  }
}
