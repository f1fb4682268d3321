// What a bridge keeps for a relay that it cannot reach, and how it marks what it could not keep.
import { once } from "node:events";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { WebSocketServer } from "ws";
import type { AdapterContext, Agent } from "../../../bridge/agents/adapter.ts";
import { Bridge } from "../../../bridge/bridge.ts";
import { Folders } from "../../../bridge/state/folders.ts";
import { savePairing } from "../../../bridge/state/pairing.ts";
import type { ConversationEvent } from "../../../protocol/conversation.ts";
import { parseUp } from "../../../protocol/frames.ts";
import { range } from "../../bench/stage.ts";
import { makeFolder } from "../../support/desk.ts";
import { quickFolder } from "../../support/process.ts";
import { portOf } from "../../support/wire.ts";

const GAP = expect.stringMatching(/missing here/);

/** A bridge with an agent that says what it is told to, and a relay that notes what it takes. */
async function scene() {
  const relay = { up: false, refuses: "", taken: new Array<ReturnType<typeof JSON.parse>>() };
  const sockets = new WebSocketServer({ noServer: true });
  const server = createServer().on("upgrade", (request, socket, head) => {
    if (!relay.up) return void socket.destroy();
    sockets.handleUpgrade(request, socket, head, (ws) => {
      const send = (frame: object) => ws.send(JSON.stringify(frame));
      ws.on("message", (data: Buffer) => {
        const frame = JSON.parse(data.toString());
        const { type, id, text } = frame;
        if (type === "hello") send({ type: "welcome", version: "9", now: Date.now() });
        if (id === undefined) return;
        if (text === relay.refuses || !parseUp(data.toString()).ok) {
          return send({ type: "refused", code: "malformed", message: "No.", id });
        }
        relay.taken.push(frame);
        send({ type: "ack", id });
      });
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());

  const [home, folder] = [join(quickFolder(), "state"), makeFolder()];
  const url = `http://127.0.0.1:${portOf(server)}`;
  savePairing(home, { relay: url, machine: "m", token: "t", name: "m", digestKey: "k".repeat(32) });
  new Folders(home).set(folder, true);
  let context: AdapterContext | undefined;
  const contexts: AdapterContext[] = [];
  const agent: Agent = {
    id: "agent",
    name: "Agent",
    start(given) {
      context = given;
      return {
        health: () => ({ ready: true }),
        readRequest: async () => ({ kind: "ended", ending: { kind: "gone" } }),
        resume: () => {},
        prepare: async () => ({ kind: "declined", result: { result: "failed" } }),
        verify: async () => false,
        stop: () => {},
      };
    },
  };
  const tell = (conversation: string, event: ConversationEvent) =>
    context!.onEvent({ conversation, title: "A chat", folders: [folder] }, event);
  const say = (conversation: string, text: string) =>
    tell(conversation, { type: "said", key: text, text });

  return {
    relay,
    home,
    tell,
    say,
    async open() {
      context = undefined;
      const log = { info: () => {}, warn: () => {} };
      const timing = { firstRetryMs: 10, maxRetryMs: 50 };
      const bridge = new Bridge({ home, folders: () => [folder], agents: [agent], log, timing });
      onTestFinished(() => bridge.stop());
      await expect.poll(() => context).toBeDefined();
      contexts.push(context!);
      return bridge;
    },
    /** As when each of two windows on the folder follows the conversation. */
    sayInEach(conversation: string, text: string) {
      for (context of contexts) say(conversation, text);
    },
    turn(conversation: string, turn: string, replies: string[]) {
      tell(conversation, { type: "turn_start", turn, prompt: "" });
      for (const reply of replies) say(conversation, reply);
      tell(conversation, { type: "turn_end", turn, end: "done", tookMs: 1 });
    },
    thread: (conversation: string) =>
      relay.taken
        .filter(({ ref }) => ref?.conversation === conversation)
        .map(({ type, text }) => text ?? type),
    files: () =>
      readdirSync(join(home, "journal"), { recursive: true, encoding: "utf8" })
        .filter((name) => name.endsWith(".json"))
        .sort()
        .map((name) => join(home, "journal", name)),
  };
}

it("a full journal keeps the newest, and each conversation's last answer, and marks the gap", async () => {
  const { relay, open, turn, thread, files } = await scene();
  const bridge = await open();
  turn("short", "1", ["A short answer"]);
  turn("long", "1", ["An old reply", "An old answer"]);
  const replies = range(1021).map((index) => `Reply ${index}`);
  turn("long", "2", replies);
  expect(files().length).toBeLessThanOrEqual(1000);

  await bridge.stop();
  relay.up = true;
  await open();
  await expect.poll(files).toEqual([]);
  expect(thread("short")).toEqual(["turn_start", "A short answer", "turn_end"]);
  expect(thread("long")).toEqual([GAP, "turn_start", GAP, ...replies.slice(-993), "turn_end"]);
});

it("a damaged entry leaves a mark in its place, or in the channel if its place is unknown", async () => {
  const { relay, open, turn, say, thread, files } = await scene();
  const bridge = await open();
  turn("chat", "1", ["One", "Two", "Three"]);
  await expect.poll(files).toHaveLength(5);
  say("other", "Alone");
  await bridge.stop();
  writeFileSync(files()[2]!, "");
  writeFileSync(files()[5]!, '{"format":1,"ty');

  relay.up = true;
  await open();
  await expect.poll(files).toEqual([]);
  expect(thread("chat")).toEqual(["turn_start", "One", GAP, "Three", "turn_end"]);
  expect(relay.taken.filter(({ type }) => type === "lost")).toHaveLength(1);
});

it("a reply that two bridges report is kept once", async () => {
  const { relay, open, sayInEach, thread, files } = await scene();
  await open();
  await open();
  sayInEach("chat", "One");
  sayInEach("chat", "Two");
  expect(files()).toHaveLength(2);

  relay.up = true;
  await expect.poll(files).toEqual([]);
  expect([...new Set(thread("chat"))]).toEqual(["One", "Two"]);
});

it("what cannot be written is still sent, and what the relay cannot take is marked", async () => {
  const { relay, home, open, turn, tell, say, thread } = await scene();
  rmSync(join(home, "journal"), { recursive: true, force: true });
  writeFileSync(join(home, "journal"), "A file, where the folder should be.");
  await open();
  turn("chat", "1", ["One", "Two"]);
  relay.up = true;
  await expect.poll(() => thread("chat")).toEqual(["turn_start", "One", "Two", "turn_end"]);

  tell("odd", { type: "said", key: "", text: "With no key" });
  say("odd", "Fine");
  relay.refuses = "Refused";
  say("odd", "Refused");
  await expect.poll(() => thread("odd")).toEqual([GAP, "Fine", GAP]);
});
