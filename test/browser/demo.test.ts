import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { expect, it, onTestFinished } from "vitest";
import { runCli } from "../support/process.ts";

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const found = [process.env.CHROMIUM ?? "", ...onPath].find((path) => existsSync(path));
  if (!found) throw new Error("Put Chromium on the PATH, or set CHROMIUM to its executable.");
  return found;
}

it.each([
  { name: "phone", width: 390, height: 800 },
  { name: "desktop", width: 1280, height: 800 },
])("a tap on Allow on the sandbox page lets the agent go on ($name)", async (viewport) => {
  const demo = runCli(["demo"]);
  const [url] = await demo.printed(/http:\S+token=\S+/);
  const [, folder] = await demo.printed(/works in (.+)/);
  const browser = await chromium.launch({ executablePath: findChromium() });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport, deviceScaleFactor: 2 });
  const errors: string[] = [];
  page.on("pageerror", (error) => errors.push(error.message));
  const shoot = async (step: string) => {
    const { SCREENSHOTS: into } = process.env;
    const path = into && join(into, `${viewport.name}-${step}.png`);
    if (path) await page.screenshot({ path, animations: "disabled" });
  };
  const card = (text: string) => page.getByRole("article").filter({ hasText: text });
  await page.goto(url);

  const bundle = join(folder!, "dist/greeter-1.1.0.js");
  await card("mkdir -p dist").waitFor();
  await shoot("waiting");
  expect(existsSync(bundle)).toBe(false);
  await card("mkdir -p dist").getByRole("button", { name: "Allow once" }).click();
  await card("mkdir -p dist").getByText("Allowed once").waitFor();
  await demo.printed(/Allowed: the agent wrote/);
  expect(readFileSync(bundle, "utf8")).toContain("function greet");

  await card("local-1.1.0.json").getByRole("button", { name: "Deny", exact: true }).click();
  await card("local-1.1.0.json").getByText("Denied").waitFor();
  await card("save_note").waitFor();
  await shoot("answered");
  expect(existsSync(join(folder!, "config/local-1.1.0.json"))).toBe(false);

  await page.getByRole("combobox", { name: "Slash command" }).fill("/pending");
  await page.keyboard.press("Enter");
  await card("1 request waiting").waitFor();
  await shoot("pending");
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(viewport.width);
  expect(errors).toEqual([]);
});
