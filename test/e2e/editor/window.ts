import { join } from "node:path";
import type { BrowserContext } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import type { Discord } from "../../../sandbox/discord/index.ts";
import { startPage } from "../../../sandbox/page/index.ts";
import { shoot } from "../../support/chromium.ts";
import { ROOT } from "../../support/process.ts";

let opened = 0;

async function newPage(context: BrowserContext) {
  const page = await context.newPage();
  const name = `failed-page-${++opened}`;
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail" && !page.isClosed()) await shoot(page, name);
  });
  return page;
}

/** One editor window, used as a person would. */
export async function openWindow(context: BrowserContext, url: string) {
  const page = await newPage(context);
  await page.goto(url);
  const status = page.locator('[id="gravity-relay.gravity-relay.status"]');
  const picker = page.locator(".quick-input-widget");
  const notification = (text: string | RegExp) =>
    page.locator(".notification-list-item").filter({ hasText: text, visible: true });
  const dialog = (text: string | RegExp) =>
    page.locator(".monaco-dialog-box").filter({ hasText: text });
  const pick = (label: string | RegExp) =>
    picker.locator(".monaco-list-row").filter({ hasText: label }).first().click();
  /** Runs a command from the palette, by its title. */
  async function command(title: string) {
    await page.keyboard.press("F1");
    await picker.locator("input[type=text]").fill(`>${title}`);
    await pick(title);
  }

  return {
    page,
    command,
    status,
    picker,
    notification,
    dialog,
    /** Clicks a row of the open menu. */
    pick,
    shoot: (step: string) => shoot(page, `editor-${step}`),

    /** Waits until the status bar reads `Relay: <text>`. */
    async shows(text: string) {
      await expect
        .poll(async () => (await status.allInnerTexts()).map((it) => it.trim()))
        .toEqual([`Relay: ${text}`]);
    },

    async reload() {
      await Promise.all([page.waitForEvent("load"), command("Developer: Reload Window")]);
    },

    /** Clicks a button of a notification or a modal dialog. */
    async answer(text: string | RegExp, button: string) {
      const asking = notification(text).or(dialog(text));
      await asking.getByRole("button", { name: button, exact: true }).click();
    },
  };
}

/** The sandbox's page, at the width of a phone. */
export async function openPhone(context: BrowserContext, discord: Discord) {
  const served = await startPage({ discord, assets: join(ROOT, "dist/page") });
  onTestFinished(() => served.close());
  const page = await newPage(context);
  await page.setViewportSize({ width: 390, height: 800 });
  await page.goto(served.url);
  const card = (text: string) => page.getByRole("article").filter({ hasText: text });
  return {
    page,
    card,
    tap: (text: string, button: string) =>
      card(text).getByRole("button", { name: button, exact: true }).click(),
    shoot: (step: string) => shoot(page, `phone-${step}`),
  };
}
