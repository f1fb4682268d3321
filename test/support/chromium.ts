import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, type Page } from "playwright-core";
import { onTestFinished } from "vitest";

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const found = [process.env.CHROMIUM ?? "", ...onPath].find((path) => existsSync(path));
  if (!found) throw new Error("Put Chromium on the PATH, or set CHROMIUM to its executable.");
  return found;
}

/** A browser that can reach nothing but this machine. */
export async function launchChromium() {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  onTestFinished(() => browser.close());
  return browser;
}

/** Saves a picture in the folder that `SCREENSHOTS` names, if it is set. */
export async function shoot(page: Page, name: string) {
  const { SCREENSHOTS: into } = process.env;
  if (into) await page.screenshot({ path: join(into, `${name}.png`), animations: "disabled" });
}
