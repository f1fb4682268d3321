// The ACP adapter, where the agent, its machine or its owner does something unusual.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { setOptIn } from "../../../../../bridge/agents/terminal/availability.ts";
import { profileOf } from "../../../../../bridge/agents/registry.ts";
import { SILENT } from "../../../../support/acp.ts";
import { mountStandIn, promptOrder } from "../../../../support/mount.ts";
import { isRunning } from "../../../../support/process.ts";

const START = { kind: "start" } as const;
const PING = "_gravity_relay/ping";
const failed = (detail: RegExp) => ({ result: "failed", detail: expect.stringMatching(detail) });
const refuse = (code: number, message: string) => () => {
  throw { code, message };
};

it("starts only the registry's command, in the workspace, marked for our hooks", async () => {
  const rig = await mountStandIn("opencode");
  expect(rig.peers).toEqual([]);
  const { peer } = await rig.begin();
  expect(peer.process).toMatchObject({ argv: [join(rig.bin, "opencode"), "acp"], cwd: rig.folder });
  expect(peer.process.env).toMatchObject({ GRAVITY_RELAY_ACP: "1", HOME: rig.user.home });
  expect(JSON.parse(peer.process.env.OPENCODE_CONFIG_CONTENT!).agent.build.permission).toEqual({
    "bash *": { "*": "ask", "touch *": "deny" },
    "edit *": { "*": "ask" },
    "webfetch *": { "*": "ask" },
    "task *": "deny",
  });
  expect(peer.sent("session/new")).toEqual([{ cwd: rig.folder, mcpServers: [] }]);

  // It is not started unless its own rules are known.
  rig.write("opencode", `console.error("Error: bad opencode.json"); process.exitCode = 1`);
  expect(await rig.order(START)).toEqual(failed(/agent list.*code 1: Error: bad opencode\.json/));
  rig.write("opencode", `console.log("build (primary)\\n  [")`);
  expect(await rig.order(START)).toEqual(failed(/rules could not be read/));
});

it("says why an agent did not start, and leaves nothing running", async () => {
  const rig = await mountStandIn("agy", {
    initialize: () => ({ protocolVersion: 1, agentInfo: { version: "v1.5.3" } }),
  });
  expect(await rig.order(START)).toEqual(failed(/agents enable agy.*Google's terms/));
  expect(rig.peers).toEqual([]);
  setOptIn(rig.stateHome, profileOf("agy"), true);
  expect(await rig.order(START)).toEqual(failed(/is version v1\.5\.3\. Install agy 1\.5\.4/));
  rig.handlers.initialize = () => ({ protocolVersion: 2 });
  expect(await rig.order(START)).toEqual(failed(/version 2 of ACP/));
  delete rig.handlers.initialize;
  rig.handlers["session/new"] = refuse(-32000, "Authentication required");
  expect(await rig.order(START)).toEqual(failed(/agy is not signed in\. Run `agy acp --login`/));
  rig.handlers["session/new"] = () => ({});
  expect(await rig.order(START)).toEqual(failed(/session\/new has an unknown shape/));
  await expect.poll(() => rig.peers.filter(({ closed }) => !closed)).toEqual([]);

  rig.write("agy", `throw new Error("no module")`);
  expect(await rig.order(START)).toEqual(failed(/^agy exited with code 1: Error: no module$/));
  const long = `console.error("KEY=" + "x".repeat(20000)); process.exitCode = 1`;
  rig.write("agy", long);
  // Half a line could hold half a secret.
  expect(await rig.order(START)).toEqual(failed(/^agy exited with code 1\.$/));
  rmSync(rig.folder, { recursive: true });
  expect(await rig.order(START)).toEqual(failed(/The folder .* is gone/));
  mkdirSync(rig.folder);
  writeFileSync(join(rig.bin, "agy"), "#!/no/such/interpreter\n");
  expect(await rig.order(START)).toEqual(failed(/could not be run/));
  rmSync(join(rig.bin, "agy"));
  expect(await rig.order(START)).toEqual(failed(/agy is not on the PATH\. Install/));
});

it("gives up on a child that never answers, or does not stop", async () => {
  const mute = await mountStandIn("claude", { initialize: () => SILENT }, { answerMs: 100 });
  expect(await mute.order(START)).toEqual(failed(/did not answer in 0\.1 s/));

  const rig = await mountStandIn("claude", { "session/cancel": () => SILENT }, { cancelMs: 50 });
  const { peer, conversation } = await rig.begin();
  await rig.stopTurn(conversation);
  expect(await rig.turnEnd()).toMatchObject({ end: "stopped" });
  await expect.poll(() => isRunning(peer.process.pid)).toBe(false);
});

it("sets the asking mode again before each prompt, and sends none if that fails", async () => {
  const rig = await mountStandIn("cline");
  const { peer, conversation } = await rig.begin();
  const off = { configId: "auto_approve", type: "boolean", value: false };
  expect(peer.sent("session/set_config_option")).toMatchObject([off, off]);
  peer.finish();
  await rig.turnEnd();
  rig.handlers["session/set_config_option"] = () => ({
    configOptions: [{ id: "auto_approve", currentValue: true }],
  });
  expect(await rig.order(promptOrder(conversation, "Next"))).toEqual(
    failed(/made to ask.*auto_approve/),
  );
  expect(rig.prompts()).toHaveLength(1);
});

it("sends no first prompt on a second try, after a change of model left it not asking", async () => {
  const rig = await mountStandIn("claude");
  const { conversation = "" } = await rig.order(START);
  rig.handlers["session/set_mode"] = refuse(-32603, "Not with this model");
  for (const model of ["big", undefined]) {
    expect(await rig.order(promptOrder(conversation, "Go", { model }))).toEqual(
      failed(/made to ask/),
    );
  }
});

it("shows nothing of an earlier call that had the same id", async () => {
  const rig = await mountStandIn("opencode");
  const { peer, conversation } = await rig.begin();
  const run = (rawInput: object) => peer.ask({ toolCallId: "call_0", kind: "execute", rawInput });
  run({ command: "ls", workdir: "/tmp" }).update({ status: "completed" });
  run({ command: "rm -r build" });
  expect((await rig.waitFor("rm -r build")).ask.folder).toBe(rig.folder);
  run({ command: "never ends", workdir: "/tmp" });
  await rig.waitFor("never ends");
  await rig.stopTurn(conversation);
  await rig.order(promptOrder(conversation, "Next"));
  run({ command: "rm -r dist" });
  expect((await rig.waitFor("rm -r dist")).ask.folder).toBe(rig.folder);
});

it("takes an answer as applied only once the agent is known to have read it", async () => {
  const rig = await mountStandIn("codex", { [PING]: () => SILENT });
  const { peer } = await rig.begin();
  const answered = async (command: string) => {
    const request = peer.askCommand(command);
    const wait = await rig.waitFor(command);
    await rig.answer(wait, "allow_once");
    await expect.poll(request.answers).toEqual(["allow_once"]);
    expect((await rig.adapter.readRequest(wait)).kind).toBe("waiting");
    return { request, wait };
  };
  const ran = await answered("echo ran");
  ran.request.update({
    status: "completed",
    rawOutput: "ran\n",
    _meta: { terminal_exit: { exit_code: 3 } },
  });
  expect(await rig.endingOf(ran.wait)).toMatchObject({ kind: "recorded" });
  expect(rig.told("ran")).toEqual([
    { type: "ran", wait: ran.wait.wait, command: "echo ran", exitCode: 3, output: "ran\n" },
  ]);

  const crossed = await answered("echo crossed");
  crossed.request.withdraw();
  expect(await rig.endingOf(crossed.wait)).toEqual({ kind: "gone", cause: "cancelled" });

  const lost = await answered("echo lost");
  peer.say("Half a rep");
  peer.askCommand("echo open");
  const open = await rig.waitFor("echo open");
  process.kill(peer.process.pid, "SIGKILL");
  expect([await rig.endingOf(lost.wait), await rig.endingOf(open)]).toEqual([
    { kind: "gone" },
    { kind: "gone" },
  ]);
  expect(await rig.turnEnd()).toMatchObject({
    end: "failed",
    failure: { detail: "Codex was ended by SIGKILL." },
  });
  expect(rig.said()).toEqual(["Half a rep"]);
});

it("shows a call again when it changes, and takes no answer to what it was before", async () => {
  const rig = await mountStandIn("opencode");
  const { peer } = await rig.begin();
  const request = peer.askCommand("rm -r build");
  const before = await rig.adapter.readRequest(await rig.waitFor("rm -r build"));
  request.update({ status: "in_progress", rawInput: { workdir: "/srv" } });
  const wait = await rig.waitFor("/srv");
  expect(wait.ask).toMatchObject({ subject: "rm -r build", folder: "/srv" });
  expect(before.kind === "waiting" && (await before.answer({ choice: "once" }))).toMatchObject({
    kind: "refused",
  });
  request.update({ status: "failed" });
  expect(await rig.endingOf(wait)).toEqual({ kind: "gone" });
  await expect.poll(request.answers).toEqual(["cancelled"]);
});

it("takes a request back before an agent that denies by itself would", async () => {
  const rig = await mountStandIn("hermes");
  mkdirSync(join(rig.user.home, ".hermes"));
  writeFileSync(
    join(rig.user.home, ".hermes/config.yaml"),
    "\ufeffapprovals:\r\n  timeout: 0.1\r\n",
  );
  const request = (await rig.begin()).peer.askCommand("sudo true");
  expect(await rig.endingOf(await rig.waitFor("sudo"))).toEqual({
    kind: "gone",
    cause: "timed_out",
  });
  await expect.poll(request.answers).toEqual(["cancelled"]);
});

it("does not claim a yes that an older build may have stopped waiting for", async () => {
  const rig = await mountStandIn("hermes");
  const request = (await rig.begin()).peer.askCommand("sudo true");
  const wait = await rig.waitFor("sudo");
  vi.setSystemTime(Date.now() + 61_000);
  await rig.answer(wait, "allow_once").finally(() => vi.useRealTimers());
  expect(await rig.endingOf(wait)).toEqual({ kind: "gone" });
  await expect.poll(request.answers).toEqual(["allow_once"]);
});

it("reports replies, the task, edits and failures, and ignores what it does not know", async () => {
  const rig = await mountStandIn("claude");
  const { peer, conversation } = await rig.begin();
  for (const noise of ["Loading…", "[1]", "null"]) peer.send(noise);
  peer.send({ method: "_vendor/status", params: {} });
  peer.send({
    id: 900,
    method: "fs/read_text_file",
    params: { sessionId: peer.session, path: "/x" },
  });
  peer.update("from_the_future", { content: 7 });
  peer.update("agent_thought_chunk", { content: { type: "text", text: "A thought" } });
  peer.update("plan", {
    entries: [
      { content: "Read", status: "completed" },
      { content: "Mend", status: "in_progress" },
    ],
  });
  peer.say("I will ");
  peer.say("mend it.");
  const content = [
    { type: "diff", path: join(rig.folder, "a.txt"), oldText: "one", newText: "two" },
  ];
  peer.update("tool_call", { toolCallId: "edit", kind: "edit", title: "Edit a.txt", content });
  await expect.poll(() => rig.progress.at(-1)).toMatchObject({ task: "Mend", tool: "Edit a.txt" });
  peer.update("tool_call_update", { toolCallId: "edit", status: "completed", content: [] });
  peer.finish("max_tokens");
  expect(await rig.turnEnd()).toMatchObject({ end: "failed", failure: { cause: "context" } });
  expect(rig.said()).toEqual(["I will mend it."]);
  expect(rig.told("artifact")).toMatchObject([{ text: "- [x] Read\n- [ ] Mend" }]);
  expect(peer.received.find(({ id }) => id === 900)).toMatchObject({ error: { code: -32601 } });

  await rig.order(promptOrder(conversation, "Again"));
  (await rig.prompted("Again")).finish("", { code: -32603, message: "Usage limit reached" });
  expect(await rig.turnEnd()).toMatchObject({
    failure: { cause: "quota", detail: "Usage limit reached" },
  });

  // Only a turn that is known to have run to its end is done.
  const error = { code: -32603, message: "429: rate limit reached" };
  for (const [text, result, failure] of [
    ["Limited", { stopReason: "error", error }, { cause: "quota", detail: error.message }],
    ["Bare", { stopReason: "error" }, { detail: expect.stringContaining('"error"') }],
    ["Novel", { stopReason: "_abort" }, { detail: expect.stringContaining("_abort") }],
  ] as const) {
    await rig.order(promptOrder(conversation, text));
    await rig.prompted(text);
    peer.send({ id: peer.received.findLast(({ params }) => params?.prompt).id, result });
    expect(await rig.turnEnd()).toMatchObject({ end: "failed", failure });
  }
});

it("says when background tasks outlast a turn, when they end, and when they are lost", async () => {
  const rig = await mountStandIn("claude");
  const { peer, conversation } = await rig.begin();
  expect(peer.sent("session/new")).toMatchObject([
    { _meta: { claudeCode: { options: { promptSuggestions: false } } } },
  ]);
  const tell = (message: object) =>
    peer.send({ method: "_claude/sdkMessage", params: { message } });
  const running = (...tasks: object[]) =>
    tell({ type: "system", subtype: "background_tasks_changed", tasks });
  const ends = () => rig.told("turn_end").map(({ end }) => end);
  const request = peer.askCommand("make");
  await rig.answer(await rig.waitFor("make"), "allow_once");
  request.update({ status: "failed", rawOutput: "Exit code 2\nNo rule" });
  running({ task_id: "server" });
  tell({ type: "result" });
  peer.finish();
  await expect.poll(ends).toEqual(["background"]);
  expect(rig.told("ran")).toMatchObject([{ exitCode: 2, output: "No rule" }]);
  await expect(rig.adapter.history!.handOver(conversation)).rejects.toThrow(/background tasks/);

  running({ task_id: "housekeeping", ambient: true });
  peer.say("The server has stopped.");
  tell({ type: "result" });
  await expect.poll(ends).toEqual(["background", "done"]);
  expect(rig.said()).toEqual(["The server has stopped."]);

  await rig.order(promptOrder(conversation, "Again"));
  await rig.prompted("Again");
  running({ task_id: "server" });
  peer.finish();
  await rig.turnEnd();
  rig.adapter.stop();
  expect(rig.told("turn_end").slice(2)).toMatchObject([
    { end: "background" },
    { end: "failed", failure: { detail: expect.stringMatching(/background tasks.*its bridge/) } },
  ]);
});

it("ends no background task to make room for another conversation", async () => {
  const rig = await mountStandIn("claude", {}, { children: 1 });
  const { peer } = await rig.begin();
  const message = {
    type: "system",
    subtype: "background_tasks_changed",
    tasks: [{ task_id: "a" }],
  };
  peer.send({ method: "_claude/sdkMessage", params: { message } });
  peer.finish();
  await rig.turnEnd();
  expect(await rig.order(START)).toEqual(failed(/agents at work/));
  expect(rig.told("turn_end")).toMatchObject([{ end: "background" }]);

  // This holds off the service's restart, and a handover to another bridge.
  expect(rig.adapter.hasBackgroundTasks?.()).toBe(true);
  peer.send({ method: "_claude/sdkMessage", params: { message: { ...message, tasks: [] } } });
  await expect.poll(() => rig.adapter.hasBackgroundTasks?.()).toBe(false);
});

it("sends files and a model with a prompt, and never an agent's own slash command", async () => {
  const rig = await mountStandIn("gemini");
  await expect(rig.adapter.models!()).rejects.toThrow(/once it has been given a prompt/);
  const { conversation = "" } = await rig.order(START);
  expect(await rig.adapter.models!()).toEqual([
    { id: "small", label: "Small" },
    { id: "big", label: "Big" },
  ]);
  expect(await rig.order(promptOrder(conversation, "Hi", { model: "huge" }))).toEqual(
    failed(/no model "huge"/),
  );
  const image = {
    name: "a.png",
    path: "/a.png",
    image: { mimeType: "image/png", bytes: Buffer.from("png") },
  };
  const files = [image, { name: "log.txt", path: "/log.txt" }];
  await rig.order(promptOrder(conversation, " /logout", { files, model: "Big" }));
  const peer = await rig.prompted("logout");
  expect(peer.sent("session/set_config_option")).toMatchObject([
    { configId: "model", value: "big" },
  ]);
  expect(rig.prompts()[0].prompt).toEqual([
    { type: "text", text: "Prompt:  /logout" },
    { type: "text", text: "\n\nAttached file: `/a.png`" },
    { type: "text", text: "\n\nAttached file: `/log.txt`" },
    { type: "image", mimeType: "image/png", data: "cG5n" },
  ]);

  rig.handlers.initialize = () => ({ protocolVersion: 1 });
  const blind = (await rig.order(START)).conversation!;
  await rig.order(promptOrder(blind, "", { files: [image] }));
  await expect
    .poll(() => rig.prompts()[1]?.prompt)
    .toEqual([{ type: "text", text: "\n\nAttached file: `/a.png`" }]);
});

it("runs a limited number of children: an idle one makes room, and working ones do not", async () => {
  const rig = await mountStandIn("claude", {}, { children: 2 });
  const [one, two] = [await rig.begin("One"), await rig.begin("Two")];
  expect(await rig.order(START)).toEqual(failed(/already has 2 agents at work/));
  two.peer.finish();
  await rig.turnEnd();
  await rig.begin("Three");
  await expect.poll(() => rig.peers.map(({ closed }) => closed)).toEqual([false, true, false]);
  expect(one.peer.closed).toBe(false);
});

it("ends a child that has nothing to do, and loads its session and model for the next prompt", async () => {
  const rig = await mountStandIn("claude", {}, { idleMs: 20 });
  const { conversation = "" } = await rig.order(START);
  await rig.order(promptOrder(conversation, "Begin", { model: "Big" }));
  const peer = await rig.prompted("Begin");
  peer.finish();
  await expect.poll(() => peer.closed).toBe(true);
  rig.handlers["session/load"] = refuse(-32002, "Resource not found");
  expect(await rig.order(promptOrder(conversation, "Lost"))).toEqual(
    failed(/could not load this conversation.*Resource not found/),
  );
  delete rig.handlers["session/load"];
  await rig.order(promptOrder(conversation, "Later"));
  const later = await rig.prompted("Later");
  expect(later.sent("session/load")).toMatchObject([{ sessionId: conversation }]);
  expect(later.sent("session/set_config_option")).toMatchObject([{ value: "big" }]);
});

it("ends with the bridge, along with a command in its own process group that ignores SIGTERM", async () => {
  const rig = await mountStandIn("claude");
  const pidFile = join(rig.folder, "pid");
  const stubborn = "trap '' TERM; echo $$ > pid; exec /bin/sleep 60";
  const apart = `require("node:child_process").spawn("/bin/sh", ["-c", "${stubborn}"], { detached: true, stdio: "ignore" });`;
  rig.write(
    "claude-agent-acp",
    apart + readFileSync(join(rig.bin, "claude-agent-acp"), "utf8").split("\n")[1],
  );
  const { peer } = await rig.begin();
  await expect.poll(() => readFileSync(pidFile, "utf8")).toMatch(/\d/);
  const pids = [peer.process.pid, Number(readFileSync(pidFile, "utf8"))];
  expect(pids.filter(isRunning)).toEqual(pids);
  rig.adapter.stop();
  expect(await rig.turnEnd()).toMatchObject({
    end: "failed",
    failure: { detail: expect.stringMatching(/with its bridge/) },
  });
  await expect.poll(() => pids.filter(isRunning)).toEqual([]);
});

it("a second bridge neither closes nor doubles what the first runs, and takes over afterwards", async () => {
  const rig = await mountStandIn("claude");
  const { peer, conversation } = await rig.begin();
  peer.askCommand("make");
  const request = await rig.waitFor("make");
  const { turn } = rig.told("turn_start")[0]!;
  const other = rig.another();
  other.adapter.resume(conversation, turn);
  expect((await other.adapter.readRequest(request)).kind).toBe("unreadable");
  expect(await other.order(promptOrder(conversation, "Meanwhile"))).toEqual({ result: "busy" });
  expect([other.events, rig.peers.length]).toEqual([[], 1]);

  peer.finish();
  await rig.turnEnd();
  other.adapter.resume(conversation, turn);
  expect(other.events).toMatchObject([{ type: "turn_end", turn, end: "done" }]);
  peer.askCommand("in the background");
  expect((await other.adapter.readRequest(await rig.waitFor("background"))).kind).toBe(
    "unreadable",
  );
  await other.order(promptOrder(conversation, "There"));
  (await rig.prompted("There")).finish();
  await other.turnEnd();
  // The first child has not seen that turn.
  await rig.order(promptOrder(conversation, "Back"));
  expect(await rig.prompted("Back")).toBe(rig.peers[2]);
  await expect.poll(() => peer.closed).toBe(true);
});

it("starts afresh where a restart came before the first prompt, since there is nothing to load", async () => {
  const rig = await mountStandIn("claude", {
    "session/load": refuse(-32002, "Resource not found"),
  });
  const { conversation = "" } = await rig.order(START);
  rig.adapter.stop();
  const next = rig.another();
  await next.order(promptOrder(conversation, "First"));
  (await rig.prompted("First")).askCommand("make");
  expect(await next.waitFor("make")).toMatchObject({ conversation });
});

it("continues a terminal's session only if the agent's store places it in this workspace", async () => {
  const rig = await mountStandIn("claude");
  const store = join(rig.user.home, ".claude/projects/any");
  const inner = join(rig.folder, "api");
  for (const folder of [store, inner]) mkdirSync(folder, { recursive: true });
  writeFileSync(join(store, "ours.jsonl"), JSON.stringify({ cwd: inner }));
  writeFileSync(join(store, "theirs.jsonl"), JSON.stringify({ cwd: rig.stateHome }));
  expect(await rig.order(promptOrder("theirs", "Go on"))).toEqual(
    failed(/belongs to another folder/),
  );
  expect(await rig.order(promptOrder("unheard", "Go on"))).toEqual(
    failed(/unknown\. There is no such session/),
  );
  expect(rig.peers).toEqual([]);
  await rig.order(promptOrder("ours", "Go on"));
  const peer = await rig.prompted("Go on");
  expect(peer).toMatchObject({ session: "ours", mode: "default", process: { cwd: inner } });
  peer.askCommand("make");
  expect(await rig.waitFor("make")).toMatchObject({
    folders: [rig.folder],
    ask: { folder: inner },
  });
});
