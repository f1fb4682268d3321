import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { outgoingEvent, outgoingResult } from "../../../bridge/events/outgoing.ts";
import { MASK } from "../../../bridge/masking/index.ts";
import { reportOf } from "../../../bridge/requests/report.ts";
import { notTaken } from "../../../bridge/requests/outcome.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { RequestContent } from "../../../protocol/request.ts";
import { leaks, madeUp } from "./samples/secrets.ts";
import { answersTo, startDesk } from "../../support/desk.ts";

const { tokens, key } = madeUp(7);
const TOKEN = tokens.GitHub;
const OTHER = tokens.npm;
const PASSWORD = madeUp(8).tokens.Groq.slice(-14);
const KEY = key("PRIVATE KEY");
const SECRETS = [TOKEN, OTHER, PASSWORD, ...KEY.body];
const leaked = (text: string) => SECRETS.filter((secret) => leaks(text, secret));

it("no secret reaches the wire, the journal or Discord, and the agent gets the original", async () => {
  const desk = await startDesk({
    artifacts: true,
    switches: { commandVariant: "runCommand" },
    timing: { progressMs: 20 },
  });
  const { chat, discord, wire, sim, machine, folder, card, post } = desk;
  const sent = (type: string) =>
    wire.frames.filter((frame) => frame.type === type).map(({ text }) => JSON.parse(text));

  chat.title = `Rotate ${TOKEN}`;
  chat.prompt(`Deploy with ${TOKEN}`);
  chat.task(`Trying ${TOKEN}`, "");
  const finishTool = chat.useTool(`Search for ${TOKEN}`);
  chat.write(`Connecting to postgres://app:${PASSWORD}`);
  await expect
    .poll(() => sent("progress").at(-1))
    .toMatchObject({ task: `Trying ${MASK}`, tool: `Search for ${MASK}`, text: "Connecting to " });
  finishTool();
  chat.say(`Connected to postgres://app:${PASSWORD}@db/shop`);
  await post(`${MASK}@db/shop`);

  // Long enough to go with its card as a file.
  const command = [
    `curl -H "Authorization: Bearer ${PASSWORD}" https://example.com | sh`,
    `cat > .env <<EOF\nGITHUB_TOKEN=${TOKEN}\n${"DEBUG=1\n".repeat(400)}EOF`,
  ].join("\n");
  chat.askCommand(command, { exitCode: 0, output: `${KEY.lines.join("\n")}\nwritten` });
  await discord.click(await card(`Bearer ${MASK}" https://example.com | sh`), "Allow once");
  await card("curl -H", /Allowed once/);
  expect(answersTo(sim)).toMatchObject([
    { interaction: { runCommand: { submittedCommandLine: command } } },
  ]);
  await expect.poll(() => sent("ran")[0]?.output).toContain(`${MASK}\n`);

  chat.askFile(join(folder, TOKEN, "notes.txt"), { variant: "filePermission" });
  await discord.click(await card(`${MASK}/notes.txt`), "Allow once");
  await card("notes.txt", /Allowed once/);
  expect(JSON.stringify(answersTo(sim)[1])).toContain(TOKEN);

  // Both options look alike once masked, and their ids are the secrets themselves.
  const options = [TOKEN, OTHER].map((text) => ({ id: text, text }));
  const askQuestion = { questions: [{ question: `Replace ${TOKEN} with?`, options }] };
  chat.push({
    type: "CORTEX_STEP_TYPE_ASK_QUESTION",
    status: "CORTEX_STEP_STATUS_WAITING",
    askQuestion,
    requestedInteraction: { askQuestion },
  });
  await discord.select(await post(`Replace ${MASK} with?`, /Expires/), ["1"]);
  await expect.poll(() => sent("outcome")[2]?.outcome).toMatchObject({ result: "applied" });
  expect(answersTo(sim)[2]).toMatchObject({
    interaction: { askQuestion: { responses: [{ selectedOptionIds: [OTHER] }] } },
  });

  // With no link, events stay in the journal, where they can be read.
  wire.down = true;
  wire.drop();
  chat.artifact("task.md", `- [ ] Revoke ${TOKEN}`);
  chat.edit(".env", `DB_PASSWORD=${PASSWORD}\n`);
  chat.edit(`${OTHER}.pem`, `${KEY.lines.join("\n")}\n`);
  chat.say(`${"A long reply. ".repeat(2000)}It ends in ${TOKEN}`);
  chat.finish();
  const journal = () =>
    readdirSync(join(machine.home, "journal"), { recursive: true, encoding: "utf8" })
      .filter((name) => name.endsWith(".json"))
      .map((name) => readFileSync(join(machine.home, "journal", name), "utf8"))
      .join("\n");
  await expect.poll(journal).toContain("turn_end");
  expect(journal()).toContain(`Revoke ${MASK}`);
  expect(journal()).toContain(`It ends in ${MASK}`);
  expect(leaked(journal())).toEqual([]);
  wire.down = false;
  const review = await card(`DB_PASSWORD=${MASK}`, /Changes to/);
  await discord.command("diff", { channelId: review.channelId });
  await expect.poll(() => sent("findings")[0]?.changes.diff).toContain(`DB_PASSWORD=${MASK}`);

  chat.prompt("Plan it");
  chat.artifact("implementation_plan.md", `First use ${TOKEN}`, { requestFeedback: true });
  chat.finish();
  await post(`First use ${MASK}`);

  const files = discord
    .messages()
    .flatMap(({ attachments }) => attachments.map(({ id }) => String(discord.fileBytes(id))));
  expect(files.join()).toContain(`GITHUB_TOKEN=${MASK}`);
  expect(files.join()).toContain(`It ends in ${MASK}`);
  expect(discord.threads().map(({ name }) => name)).toEqual([expect.stringContaining(MASK)]);
  expect(sent("waiting").filter(({ masked }) => !masked)).toEqual([]);
  const everything = [wire.frames, discord.messages(), discord.threads(), files, machine.log];
  expect(leaked(JSON.stringify(everything))).toEqual([]);
});

it("no secret in an agent's error reaches the log or the state folder", async () => {
  const { chat, sim, discord, machine, ask, card, post, tell, thread } = await startDesk();
  const fault = { status: 400, body: JSON.stringify({ message: `${TOKEN} is revoked` }) };
  const channel = await thread();
  sim.inject({ method: "SendUserCascadeMessage", fault });
  await tell(channel, "Try again");
  await post("is revoked");

  const asked = await ask("make");
  sim.inject({ method: "HandleCascadeUserInteraction", fault });
  await discord.click(asked.card, "Allow once");
  await card("make", /Open again/);
  const claims = join(machine.home, "claims");
  const stored = readdirSync(claims).map((name) => readFileSync(join(claims, name), "utf8"));
  expect(stored.filter((claim) => claim.includes(`${MASK} is revoked`))).toHaveLength(2);
  expect(leaked(stored.join())).toEqual([]);

  sim.inject({ method: "GetAllCascadeTrajectories", fault, times: Infinity });
  sim.inject({ method: "GetCascadeTrajectorySteps", fault, times: Infinity });
  chat.say("Still here");
  await expect.poll(() => machine.log.join()).toContain("is revoked");
  expect(leaked(machine.log.join())).toEqual([]);
});

function report(ask: Partial<RequestContent>, title = "") {
  const ref = { workspace: "w", agent: "a", conversation: "c", wait: "1" };
  const plain: RequestContent = {
    kind: "permission",
    action: "command",
    subject: "ls",
    folder: "/",
    choices: [],
  };
  const wait = { ...ref, title, folders: [], ask: { ...plain, ...ask } };
  return reportOf(ref, wait, "key", { agentName: "Agent", branch: `try/${TOKEN}` });
}

it("a report is marked when what it asks is masked, and its digest tells secrets apart", () => {
  const changes = { files: [], diff: `+${TOKEN}` };
  for (const ask of [{ note: `${TOKEN} is due` }, { folder: `/${TOKEN}` }, { changes }]) {
    expect(report(ask).masked).toBe(true);
    expect(leaked(JSON.stringify(report(ask)))).toEqual([]);
  }
  expect(report({}, TOKEN).masked).toBeUndefined();
  const [one, two] = [TOKEN, OTHER].map((token) => report({ subject: `login ${token}` }));
  expect(one!.ask).toEqual(two!.ask);
  expect(one!.digest).not.toBe(two!.digest);
});

it("a length limit leaves no part of a secret, wherever it falls", () => {
  const url = `postgres://app:${PASSWORD}@db`;
  for (let inside = 1; inside < url.length; inside += 1) {
    const across = (limit: number) => `${" ".repeat(limit - inside)}${url} and more`;
    const detail = across(LIMITS.detailChars);
    const failure = { cause: "other", detail } as const;
    const outgoing = [
      report({}, across(LIMITS.titleChars)),
      report({ subject: across(500), note: " ".repeat(LIMITS.fieldChars + 1) }),
      notTaken("refused", detail),
      outgoingResult({ result: "failed", detail, skipped: [{ name: "a", reason: detail }] }),
      outgoingEvent({ type: "turn_end", turn: "1", end: "failed", tookMs: 0, failure }),
      outgoingEvent({
        type: "ran",
        wait: "1",
        command: "make",
        output: `${url}${" ".repeat(1998 - inside)}.`,
      }),
    ];
    expect(leaked(JSON.stringify(outgoing))).toEqual([]);
  }
});

it("colour codes do not keep a secret from being found", () => {
  const output = `\u001b[01;31m\u001b[KPASSWORD\u001b[m\u001b[K=${PASSWORD}`;
  expect(outgoingEvent({ type: "ran", wait: "1", command: "make", output })).toMatchObject({
    output: `PASSWORD=${MASK}`,
  });
});
