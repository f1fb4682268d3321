// What an answer to a review does in the editor, and to the files.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ready } from "../../../../support/desk.ts";
import { mountAntigravity } from "../mounted.ts";
import { AFTER, BEFORE, startReview } from "./scene.ts";

it("Accept all still knows its files after an eviction and a reload", async () => {
  const desk = await startReview();
  const card = await desk.edit();
  await desk.bridge.stop();
  await desk.restartRelay();
  await ready(desk.open());
  await desk.discord.click(card, "Accept all");
  await desk.review(/Accepted\*\* by/);
  expect(desk.editor.pending()).toEqual([]);
  expect(desk.read("cart.js")).toBe(AFTER);
});

it("a click with nothing left to act on runs no command, and is not shown as done", async () => {
  const desk = await startReview();
  const card = await desk.edit();
  await desk.bridge.stop();
  desk.chat.reviewAtDesk(true);
  await desk.discord.click(card, "Accept all");
  desk.open();
  await desk.review(/Answered at the desk\*\*: accepted.*was not used/);
  expect(desk.ran()).toEqual([]);
});

it.each([true, false])(
  "Reject all asks once more, then undoes the edits (acknowledged by a step: %s)",
  async (acknowledgementSteps) => {
    const switches = {
      acknowledgementSteps,
      acknowledgementField: false,
      originalContent: acknowledgementSteps,
    };
    const desk = await startReview({ switches });
    const asked = await desk.discord.click(await desk.edit(), "Reject all");
    expect(asked.message).toMatchObject({
      ephemeral: true,
      content: expect.stringContaining("edits to 2 files"),
    });
    expect(desk.wire.count("decision")).toBe(0);
    await desk.discord.click(asked.message!, "Yes, reject all");
    await desk.review(/Rejected\*\* by/);
    expect([desk.read("cart.js"), existsSync(desk.path("notes.md"))]).toEqual([BEFORE, false]);
  },
);

it("each file is focused in turn, and what is left is shown", async () => {
  const desk = await startReview({ era: "A", timing: { confirmMs: 1500 } });
  const perFile = "prioritized.agentAcceptAllInFile";
  const restore = desk.editor.ignore(desk.path("notes.md"));
  await desk.discord.click(await desk.edit(), "Accept all");
  const left = await desk.review(/Changes to 1 file[^]*notes.md[^]*Not all of it/);
  expect(desk.ran()).toEqual(["focus", perFile, "focus", perFile]);
  expect(desk.editor.pending()).toEqual([desk.path("notes.md")]);

  restore();
  await desk.discord.click(left, "Accept all");
  await desk.review(/Accepted\*\*/);
});

it("commands are looked up at the click: none is reported, and hunks are the last resort", async () => {
  const desk = await startReview({ era: "A" });
  desk.editor.registered.clear();
  await desk.discord.click(await desk.edit(), "Accept all");
  const again = await desk.review(/Open again.*no command to accept/);
  expect(desk.ran()).toEqual([]);

  desk.editor.registered.add("antigravity.prioritized.agentAcceptFocusedHunk");
  await desk.discord.click(again, "Accept all");
  await desk.review(/Accepted\*\* by/);
  expect(desk.ran().filter((name) => name.endsWith("Hunk"))).toHaveLength(3);
  expect([desk.editor.pending(), desk.read("cart.js")]).toEqual([[], AFTER]);
});

it("a command that does nothing leaves the card unconfirmed", async () => {
  const desk = await startReview({ timing: { confirmMs: 200 } });
  const commands = ["inlineDiff.acceptAll", "sideBySide.acceptAll"];
  for (const name of commands) desk.editor.ignore(`antigravity.${name}`);
  await desk.discord.click(await desk.edit(), "Accept all");
  await desk.review(/Not confirmed/);
  expect(desk.ran()).toEqual(["focus", ...commands, "focus", ...commands]);
});

it("Reject is refused for a file that has changed since the card, on disk or in the editor", async () => {
  const desk = await startReview();
  await desk.edit();
  writeFileSync(desk.path("cart.js"), `${AFTER}my own work\n`);
  await desk.reject();
  await desk.review(/my own work[^]*Open again/);
  desk.editor.dirty.add(desk.path("cart.js"));
  await desk.reject();
  await desk.review(/cart.js has unsaved changes/);
  expect(desk.ran()).toEqual([]);
});

it("Reject never reaches another conversation's edits", async () => {
  const desk = await startReview({ switches: { acceptEditsOnChat: false } });
  await desk.edit();
  const other = desk.sim.conversation();
  other.prompt("Something else");
  other.edit("other.js", "Unseen\n");
  other.think();
  const perFile = ["inlineDiff", "sideBySide"].map((view) => `antigravity.${view}.rejectAll`);
  for (const name of perFile) desk.editor.registered.delete(name);
  await desk.reject();
  await desk.review(/no command to reject one file/);

  for (const name of perFile) desk.editor.registered.add(name);
  await desk.reject();
  await desk.review(/Rejected\*\* by/);
  expect(desk.editor.pending()).toEqual([desk.path("other.js")]);

  // A deleted conversation's edits stay pending.
  other.remove();
  await desk.post("**Stopped**");
  desk.chat.prompt("Once more");
  desk.chat.edit("again.js", "Again\n");
  desk.chat.finish();
  const asked = await desk.discord.click(await desk.card("again.js"), "Reject all");
  await desk.discord.click(asked.message!, "Yes, reject all");
  await desk.card("again.js", /Rejected\*\* by/);
  expect(desk.editor.pending()).toEqual([desk.path("other.js")]);
});

it("our answer is credited to its sender, also after a file was settled the other way or came to nothing", async () => {
  const desk = await startReview();
  const { chat, editor } = desk;
  chat.prompt("Tidy the cart");
  chat.edit("scratch.js", "Temporary\n");
  chat.edit("scratch.js", undefined);
  chat.edit("cart.js", AFTER);
  chat.edit("notes.md", "New\n");
  chat.finish();
  await desk.card("Changes to 2 files");
  desk.sim.conversation({ folders: [] }).edit(desk.path("stray.js"), "From no folder\n");
  await editor.focus(desk.path("notes.md"));
  await editor.run("antigravity.inlineDiff.rejectAll");
  await desk.discord.click(await desk.card("Changes to 1 file"), "Accept all");
  await desk.review(/Accepted\*\* by/);
  expect([desk.read("cart.js"), existsSync(desk.path("notes.md"))]).toEqual([AFTER, false]);
  expect(editor.pending()).toEqual([desk.path("stray.js")]);
});

it("Reject spares a file that is saved while the editor is being checked", async () => {
  const desk = await startReview();
  await desk.edit();
  const commands = desk.editor.commands.bind(desk.editor);
  desk.editor.commands = () => (writeFileSync(desk.path("cart.js"), "my own work\n"), commands());
  await desk.reject();
  await desk.review(/Open again/);
  expect(desk.read("cart.js")).toBe("my own work\n");
});

it("Reject all leaves the edits of a conversation that was deleted before the window reloaded", async () => {
  const { chat, sim, adapter, open, path, read } = await mountAntigravity({
    acceptEditsOnChat: false,
  });
  adapter.stop();
  writeFileSync(path("shared.js"), "one\ntwo\n");
  const deleted = sim.conversation();
  deleted.edit("first.js", "An hour of work\n");
  deleted.edit("shared.js", "one, improved\ntwo\n");
  writeFileSync(path("added.js"), "one\n");
  deleted.edit("added.js", "one\nadded\n");
  deleted.remove();
  const { waitFor, answer, endingOf } = await open();
  chat.prompt("One change");
  chat.edit("shared.js", "one, improved\ntwo, spoilt\n");
  chat.edit("added.js", "one\nadded, and changed\n");
  chat.finish();
  const review = await waitFor("spoilt");
  await answer(review, "deny");
  expect(await endingOf(review)).toEqual({ kind: "recorded", answer: "deny" });
  expect([read("first.js"), read("shared.js"), read("added.js")]).toEqual([
    "An hour of work\n",
    "one, improved\ntwo\n",
    "one\nadded\n",
  ]);
});

it("Reject all overwrites neither work that was accepted with no record, nor a save that follows it", async () => {
  const { chat, sim, waitFor, answer, path, read } = await mountAntigravity({
    acknowledgementField: false,
  });
  for (const name of ["accepted.js", "saved.js"]) writeFileSync(path(name), "first\n");
  chat.prompt("Improve it");
  chat.edit("accepted.js", "accepted\n");
  chat.reviewAtDesk(true);
  chat.edit("accepted.js", "spoilt\n");
  chat.edit("saved.js", "edited\n");
  chat.finish();
  sim.editor.ignore(path("saved.js"));
  const answered = answer(await waitFor("spoilt"), "deny");
  await expect.poll(() => sim.editor.activeFile(), { interval: 5 }).toBe(path("saved.js"));
  writeFileSync(path("saved.js"), "edited\nmy own work\n");
  await answered;
  expect([read("accepted.js"), read("saved.js")]).toEqual(["accepted\n", "edited\nmy own work\n"]);
});

it.each(["before its command returns", "afterwards"])(
  "a save that cannot be told from the editor's rejection is kept, and the thread says where: %s",
  async (when) => {
    const desk = await startReview();
    await desk.edit();
    const [cart, mine] = [desk.path("cart.js"), `${BEFORE}my own work\n`];
    const run = desk.editor.run.bind(desk.editor);
    if (when === "afterwards") desk.editor.ignore(cart);
    const savedIn = desk.path(when === "afterwards" ? "notes.md" : "cart.js");
    desk.editor.run = async (command) => {
      await run(command);
      if (desk.editor.activeFile() === savedIn) writeFileSync(cart, mine);
    };
    await desk.reject();
    const { content } = await desk.post("your version is in");
    expect(content).toContain("`cart.js`");
    expect(readFileSync(/is in `(.+)`/.exec(content)![1]!, "utf8")).toBe(mine);
    expect(desk.read("cart.js")).toBe(BEFORE);
  },
);

it("a save stays in place if no copy of it can be kept", async () => {
  const desk = await startReview({ timing: { confirmMs: 200 } });
  await desk.edit();
  writeFileSync(join(desk.machine.home, "replaced-files"), "Not a folder");
  const run = desk.editor.run.bind(desk.editor);
  desk.editor.run = async (command) => {
    await run(command);
    writeFileSync(desk.path("cart.js"), "my own work\n");
  };
  await desk.reject();
  await desk.review(/Open again|Not confirmed/);
  expect(desk.read("cart.js")).toBe("my own work\n");
});
