import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startEdge } from "../../../sandbox/cloudflare/edge.ts";
import { answersTo, makeFolder, simulate } from "../../support/desk.ts";
import { behind } from "../../support/network.ts";
import { tempFolder } from "../../support/process.ts";
import { startWorld } from "../../support/world.ts";
import { startCodeServer } from "./code-server.ts";
import { openPhone } from "./window.ts";

it("a new user pairs, approves from the phone, reloads with a card open, and opens a second project", async () => {
  const world = await startWorld();
  const [shop, blog] = [makeFolder("shop"), makeFolder("blog")];
  const shopAgent = await simulate({ folders: [shop] });
  const blogAgent = await simulate({ folders: [blog] });
  const editor = await startCodeServer({ sims: [shopAgent, blogAgent] });
  const window = await editor.open(shop);
  const { page } = window;

  await window.shows("not paired");
  // Wide enough for the walkthrough's second column.
  await page.setViewportSize({ width: 1500, height: 800 });
  // To the extension, code-server is a remote machine.
  await window.notification("a machine of its own").waitFor();
  await window.shoot("first-run");
  await window.answer("a machine of its own", "Get Started");
  const step = (id: string) => page.locator(`.getting-started-step[data-step-id$="#${id}"]`);
  const media = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  await media.getByText("Your own relay").waitFor();
  await step("pair").click();
  await media.getByText("One pairing for each machine").waitFor();
  await window.shoot("walkthrough");
  expect(await step("pair").locator(".complete").count()).toBe(0);
  await step("pair").getByRole("button", { name: "Pair", exact: true }).click();
  const line = `gravity-relay pair ${await world.pairingLink()}`;
  await window.picker.getByPlaceholder("gravity-relay pair").fill(line);
  await page.keyboard.press("Enter");
  await window.dialog(world.url).waitFor();
  await window.shoot("pair");
  await window.answer("Pair this machine?", "Yes");
  await window.answer("Enable Gravity Relay for shop", "Enable");
  await window.shows("connected");
  for (const id of ["relay", "pair", "enable"]) await step(id).locator(".complete").waitFor();

  const chat = shopAgent.conversation({ title: "Fix the checkout" });
  const first = chat.askCommand("npm test");
  const { channelId } = await world.card("npm test");
  await window.shows("1 waiting");
  await window.status.click();
  await window.picker.getByText("Disable for shop").waitFor();
  await window.shoot("menu");
  await window.pick("Open in Discord");
  await window.answer(`discord.com/channels/${world.discord.guildId}/${channelId}`, "Cancel");
  const phone = await openPhone(editor.context, world.discord);
  await phone.tap("npm test", "Allow once");
  await phone.card("npm test").getByText("Allowed once").waitFor();
  expect(first.commandsRun).toEqual(["npm test"]);
  await window.shows("connected");

  await window.command("Gravity Relay: Run Doctor");
  await page.locator(".output-view").getByText("All is well.").waitFor();
  await window.shoot("doctor");

  // The same card works after a reload.
  const second = chat.askCommand("npm run build");
  const before = await world.card("npm run build");
  await window.reload();
  await window.shows("1 waiting");
  await phone.tap("npm run build", "Allow once");
  expect((await world.card("npm run build", /Allowed once/)).id).toBe(before.id);
  expect(second.commandsRun).toEqual(["npm run build"]);
  expect(await window.notification("Gravity Relay").count()).toBe(0);

  // Two windows, asked the same thing, each get their own answer.
  const other = await editor.open(blog);
  await other.answer("Enable Gravity Relay for blog", "Enable");
  await other.shows("connected");
  const inShop = chat.askCommand("make deploy");
  const shopCard = await world.card("make deploy");
  await window.shows("1 waiting");
  await other.shows("connected");
  const inBlog = blogAgent.conversation().askCommand("make deploy");
  await expect.poll(() => world.cards("make deploy")).toHaveLength(2);
  const blogCard = world.cards("make deploy").find(({ id }) => id !== shopCard.id)!;
  expect(world.projectChannels().map(({ name }) => name)).toEqual(["ag-shop", "ag-blog"]);
  await other.shows("1 waiting");
  await world.discord.click(blogCard, "Allow once");
  await other.shows("connected");
  await window.shows("1 waiting");
  await phone.tap("make deploy", "Deny");
  await window.shows("connected");
  await phone.shoot("answered");
  expect([inShop.commandsRun, inBlog.commandsRun]).toEqual([[], ["make deploy"]]);
  expect([answersTo(shopAgent).length, answersTo(blogAgent).length]).toEqual([3, 1]);

  await world.discord.command("auto", { channelId: blogCard.channelId, options: { mode: "on" } });
  await other.shows("connected · auto");
  await other.shoot("auto");
  await window.shows("connected");
});

it("edits are reviewed from the phone, through the editor's own commands", async () => {
  const world = await startWorld();
  const folder = makeFolder();
  const [cart, total] = [join(folder, "cart.txt"), join(folder, "total.txt")];
  for (const file of [cart, total]) writeFileSync(file, "old\n");
  const read = () => [cart, total].map((file) => readFileSync(file, "utf8"));
  const sim = await simulate({ folders: [folder] });
  // Rejecting must then go file by file, and so by the real editor's focus.
  sim.editor.registered.delete("antigravity.rejectAllChanges");
  const editor = await startCodeServer({ sims: [sim] });
  await editor.pair(world, folder);
  const window = await editor.open(folder);
  await window.shows("connected");

  const chat = sim.conversation({ title: "Fix the checkout" });
  const edit = (text: string, files: string[]) => {
    chat.prompt(`Make it ${text}`);
    for (const file of files) chat.edit(file, `${text}\n`);
    chat.say("Done.");
    chat.finish();
  };
  edit("better", [cart]);
  await world.card("Changes to 1 file");
  const phone = await openPhone(editor.context, world.discord);
  await phone.tap("Changes to 1 file", "Accept all");
  await world.card("Changes to 1 file", /Accepted\*\* by/);
  expect(sim.editor.pending()).toEqual([]);

  edit("worse", [cart, total]);
  const reject = async () => {
    await phone.tap("Changes to 2 files", "Reject all");
    await phone.page.getByRole("button", { name: "Yes, reject all" }).last().click();
  };
  await window.page.getByRole("treeitem", { name: "total.txt" }).dblclick();
  await window.page.locator(".view-line", { hasText: "worse" }).click();
  await window.page.keyboard.type(" and mine");
  await window.page.locator(".tab.dirty").waitFor();
  await reject();
  await world.card("Changes to 2 files", /total\.txt has unsaved changes/);
  await window.shoot("unsaved");
  await phone.shoot("unsaved");
  expect(read()).toEqual(["worse\n", "worse\n"]);

  await window.command("File: Revert File");
  await window.page.locator(".tab.dirty").waitFor({ state: "detached" });
  await reject();
  await world.card("Changes to 2 files", /Rejected\*\* by/);
  expect(read()).toEqual(["better\n", "old\n"]);
  await phone.shoot("rejected");
});

it("nothing runs in Restricted Mode, and a multi-root window relays only when each folder is on", async () => {
  const world = await startWorld();
  const [shop, blog] = [makeFolder("shop"), makeFolder("blog")];
  const file = join(tempFolder(), "both.code-workspace");
  writeFileSync(file, JSON.stringify({ folders: [{ path: shop }, { path: blog }] }));
  const sim = await simulate({ folders: [shop, blog] });
  const editor = await startCodeServer({ sims: [sim], workspaceTrust: true });
  await editor.pair(world, shop);
  const request = sim.conversation().askCommand("npm test");
  const window = await editor.open(file);
  const { page } = window;

  await page.locator('[id="status.workspaceTrust"]').waitFor();
  await window.command("View: Show Extensions");
  await page.locator(".extension-list-item", { hasText: "Run your coding agent" }).click();
  await page.getByText("off until you trust this folder").first().waitFor();
  await page
    .frameLocator("iframe.webview")
    .frameLocator("#active-frame")
    .getByText("Before you pair")
    .waitFor();
  await window.shoot("restricted");
  expect(sim.calls).toEqual([]);

  await page.locator('[id="status.workspaceTrust"]').click();
  await page
    .getByRole("button", { name: /^Trust\b/ })
    .first()
    .click();
  await window.answer("Enable Gravity Relay for blog", "Not This Folder");
  await window.shows("connected · 1 of 2 folders");
  await window.command("View: Close All Editors");
  expect(world.cards()).toEqual([]);
  await window.status.click();
  await window.picker.getByText("Disable for shop").waitFor();
  await window.shoot("multi-root");
  await window.pick("Enable for blog");
  await window.answer("Enable Gravity Relay for blog", "Enable");
  await window.shows("1 waiting");
  await world.discord.click(await world.card("npm test"), "Allow once");
  await world.card("npm test", /Allowed once/);
  await window.shows("connected");
  expect(request.commandsRun).toEqual(["npm test"]);
});

it("the user's proxy carries HTTP and the socket, a workspace's carries nothing, and doctor names a broken link", async () => {
  const world = await startWorld();
  const start = () => startEdge("relay.invalid", () => Number(new URL(world.url).port));
  const [users, workspaces] = [await start(), await start()];
  for (const edge of [users, workspaces]) onTestFinished(() => edge.close());
  const folder = makeFolder();
  mkdirSync(join(folder, ".vscode"));
  const redirect = { "http.proxy": workspaces.proxyUrl, "http.noProxy": ["relay.invalid"] };
  writeFileSync(join(folder, ".vscode/settings.json"), JSON.stringify(redirect));
  const sim = await simulate({ folders: [folder] });
  const editor = await startCodeServer({
    sims: [sim],
    env: { ...behind(users), HTTPS_PROXY: "" },
    settings: { "http.proxy": users.proxyUrl, "http.systemCertificates": false },
  });
  const window = await editor.open(folder);
  await window.answer("not paired", "Pair");
  const link = (await world.pairingLink()).replace(world.url, "https://relay.invalid");
  await window.picker.getByPlaceholder("gravity-relay pair").fill(link);
  await window.page.keyboard.press("Enter");
  await window.answer("Pair this machine?", "Yes");
  await window.answer("Enable Gravity Relay for shop", "Enable");
  await window.shows("connected");
  sim.conversation().askCommand("cat private-plans.txt");
  await world.card("private-plans");

  users.blocksSockets = true;
  await window.command("Gravity Relay: Reconnect");
  await window.shows("offline · 1 waiting");
  await window.status.click();
  await window.pick("Run Doctor");
  // The editor shows only three toasts in 800 ms, and on a fast machine this is the fourth.
  await window.command("Notifications: Show Notifications");
  await window.notification("HTTP works, but a WebSocket through the proxy at").waitFor();
  await window.shoot("doctor-failed");
  await window.answer("HTTP works", "Create Report");
  await window.page.locator(".editor-instance .view-line", { hasText: '"checks"' }).waitFor();
  await window.shoot("report");
  expect(users.tunnels.map(({ request }) => request).join()).toMatch(/v1\/pair.*v1\/connect/);
  expect(workspaces.tunnels).toEqual([]);
});
