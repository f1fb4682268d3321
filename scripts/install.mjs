// Lets any npm script be the first command in a fresh clone. Plain JavaScript, as nothing is installed yet.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const root = new URL("..", import.meta.url);
const stamp = new URL("node_modules/.installed-lock", root);
const wanted = createHash("sha256")
  .update(readFileSync(new URL("package-lock.json", root)))
  .digest("hex");

if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
  console.error("Installing dependencies…");
  // Through a shell, because npm is a batch file on Windows.
  const command =
    "npm install --include=dev --no-save --global=false --dry-run=false --loglevel=error";
  const { status } = spawnSync(command, {
    cwd: root,
    // The script that called us builds next, so `prepare` need not.
    env: { ...process.env, GRAVITY_RELAY_INSTALLING: "1" },
    shell: true,
    stdio: ["ignore", 2, 2],
  });
  if (status !== 0) process.exit(status ?? 1);
  writeFileSync(stamp, wanted);
}
