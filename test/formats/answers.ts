// What is worked out, then stored or handed out. For the same input it must come out the same.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { promptOf } from "../../bridge/agents/antigravity/prompt.ts";
import { formatWaitId, stepWaitOf } from "../../bridge/agents/antigravity/wait-id.ts";
import { Step } from "../../bridge/agents/antigravity/wire.ts";
import { CHILD_MARK } from "../../bridge/agents/description.ts";
import { commandFor, SCRIPT_MARK } from "../../bridge/agents/hooks/install/launcher.ts";
import { PRINTED } from "../../bridge/agents/hooks/wire.ts";
import { MARK } from "../../bridge/agents/terminal/tmux.ts";
import { patched } from "../../bridge/observer/page-patch.ts";
import { parseProduct } from "../../bridge/observer/product.ts";
import { resolveStateHome } from "../../bridge/state/home.ts";
import { OptionIds } from "../../bridge/waits/option-ids.ts";
import { reportOf } from "../../bridge/waits/report.ts";
import { workspaceAt } from "../../bridge/workspace.ts";
import { CLOSE, TOO_MANY_OPEN } from "../../protocol/frames.ts";
import { HEARTBEAT } from "../../protocol/limits.ts";
import type { Ask } from "../../protocol/request.ts";
import { TOO_MANY_CHECKUPS } from "../../protocol/routes.ts";
import { sign } from "../../protocol/signing.ts";
import { encodePress, FORGET_MENU, REVOKE_MENU } from "../../worker/discord/custom-id.ts";
import { bucketOf, EVERY_ROUTE } from "../../worker/discord/limiter.ts";
import { EXPORTS } from "../../worker/discord/render/audit.ts";
import { keyOf } from "../../worker/ids.ts";
import { idOf } from "../../worker/policy/rule.ts";
import { fingerprintOf } from "../../worker/project/outbox/deliveries.ts";
import { readSettings, Settings } from "../../worker/settings.ts";
import { tempFolder } from "../support/process.ts";
import { FOLDER } from "./scene.ts";

const KEY = "a key that is the same in every release";
const ID = "100000000000000001";

const WHOLE_ASK: Ask = {
  kind: "permission",
  action: "command",
  subject: "make café TOKEN=hunter2hunter2",
  questions: [{ text: "Which?", options: [{ id: "1", text: "This" }], multiple: false }],
  changes: { files: [{ path: "a.js", added: 1, removed: 0 }], diff: "+a" },
  note: "A note",
  folder: FOLDER,
  unsandboxed: true,
  holding: true,
  choices: [{ id: "yes", meaning: "allow_once" }],
};

function digestOf(wait: string, ask: Ask) {
  const ref = { workspace: "ws", agent: "agent", conversation: "chat", wait };
  return reportOf(ref, { ...ref, title: "A chat", ask }, KEY, { agentName: "Agent" }).digest;
}

/** The adapter words the ask and orders its fields, so it has a part in the digest. */
function stepOf(requestedInteraction: object) {
  const metadata = { createdAt: "2026-01-01T00:00:00Z" };
  const runCommand = { commandLine: "make && make test" };
  const step = Step.parse({ metadata, requestedInteraction, runCommand });
  const wait = stepWaitOf("trajectory", 3, step);
  return [formatWaitId(wait), digestOf(formatWaitId(wait), promptOf(step, wait, FOLDER).ask)];
}

function projectOf(origin: string) {
  const folder = tempFolder();
  mkdirSync(join(folder, ".git"));
  writeFileSync(join(folder, ".git/config"), `[remote "origin"]\n\turl = ${origin}\n`);
  return workspaceAt(folder, "machine").project.project;
}

function homeWith(env: Record<string, string>) {
  onTestFinished(() => void vi.unstubAllEnvs());
  const all = { GRAVITY_RELAY_HOME: "", HOME_DIR: "", HOME: "/home/user", ...env };
  for (const [name, value] of Object.entries(all)) vi.stubEnv(name, value);
  return resolveStateHome();
}

function settingsWith(more: object) {
  const ids = { DISCORD_APPLICATION_ID: ID, DISCORD_GUILD_ID: ID, OWNER_IDS: `${ID}, ${ID}2` };
  const keys = { DISCORD_BOT_TOKEN: "Bot a.b", DISCORD_PUBLIC_KEY: "a".repeat(64) };
  return Object(readSettings(Settings, ids, keys, { RELAY_SECRET: KEY }, more)).value;
}

const AUDITED = EXPORTS.json.row({
  id: 1,
  at: 0,
  type: "request",
  request: "r",
  conversation: "c",
  ...WHOLE_ASK,
  machine: "laptop",
  agent: "Agent",
  by: { kind: "person", user: ID, roles: [] },
  answer: "allow_once",
  result: "applied",
  exitCode: 0,
});

const PAGE = `<html><meta http-equiv="Content-Security-Policy" content="default-src 'self'"><script></script></html>`;

export async function answers() {
  return {
    keyOf: keyOf("a", "café"),
    "rule id": [
      idOf({ effect: "allow", on: "command", words: ["git", "a b"], open: true }),
      idOf({ effect: "deny", on: "write", words: ["src/"], open: true }),
      idOf({ effect: "ask", on: "read", words: [".env"], open: false }),
    ],
    fingerprint: fingerprintOf("**Café** 1"),
    bucket: [EVERY_ROUTE, bucketOf({ method: "PATCH", path: "/channels/1/messages/2" })],
    button: encodePress({ verb: "choose", project: "p", target: "t", revision: 2, choice: "c" }),
    menus: { REVOKE_MENU, FORGET_MENU },
    digest: digestOf("step", WHOLE_ASK),
    "option alias": new OptionIds(KEY).outgoing("https://user:hunter2hunter2@host.invalid"),
    step: {
      permission: stepOf({ permission: { resource: { action: "unsandboxed", target: "make" } } }),
      runCommand: stepOf({ runCommand: {} }),
      file: stepOf({ filePermission: { absolutePathUri: "file:///etc", isDirectory: true } }),
      question: stepOf({ askQuestion: { questions: [{ question: "Which?", options: [] }] } }),
    },
    token: await sign(KEY, "machine", "m"),
    "pairing code": await sign(KEY, "pairing", ID),
    workspace: workspaceAt(FOLDER, "machine"),
    project: ["git@Host.invalid:Team/Shop.git", "https://u@host.invalid:8/a/b/"].map(projectOf),
    "state folder": {
      HOME: homeWith({}),
      HOME_DIR: homeWith({ HOME_DIR: "/srv" }),
      GRAVITY_RELAY_HOME: homeWith({ GRAVITY_RELAY_HOME: "/state" }),
    },
    settings: settingsWith({}),
    "typed messages": ["ON", "off"].map(
      (it) => settingsWith({ TYPED_MESSAGES: it })?.TYPED_MESSAGES,
    ),
    wire: { CLOSE, ping: HEARTBEAT.ping, pong: HEARTBEAT.pong, TOO_MANY_OPEN, TOO_MANY_CHECKUPS },
    hook: { command: commandFor("/state", "claude"), SCRIPT_MARK, CHILD_MARK, PRINTED, pane: MARK },
    "patched page": patched(PAGE, { build: "b", name: "workbench.html", script: "run()" }),
    "editor build": parseProduct('{"nameShort":"E","version":"1","commit":"c","date":"d"}')?.build,
    "audit json": JSON.parse(EXPORTS.json.file([AUDITED])),
    "audit csv": EXPORTS.csv.file([]).trim().split(","),
  };
}
