import { once } from "node:events";
import { WebSocket } from "ws";
import { PROTOCOL, VERSION } from "../../protocol/version.ts";
import { HEARTBEAT } from "../../protocol/limits.ts";
import { until, type Defer, type Stage } from "./stage.ts";

const AGENT = { workspace: "ws", agent: "agent" };
const CHOICES = [
  { id: "yes", meaning: "allow_once" },
  { id: "no", meaning: "deny", takesReason: true },
];

export type Socket = Awaited<ReturnType<typeof openSocket>>;

/** A project's link with its frames written by hand, for loads that real bridges cannot make here. */
export async function openSocket(defer: Defer, stage: Stage, token: string, number: number) {
  const project = number.toString(16).padStart(32, "0");
  const ws = new WebSocket(`${stage.url}/v1/connect?project=${project}&name=shop-${number}`, {
    headers: { authorization: `Bearer ${token}` },
  });
  const decisions: { id: string; ref: { conversation: string; wait: string } }[] = [];
  /** The id of each prompt that has arrived, by its text. */
  const prompts = new Map<string, string>();
  let slowed = 0;
  let onDecision = () => {};
  const unanswered = new Map<string, () => void>();
  ws.on("message", (data: Buffer) => {
    if (data.toString() === HEARTBEAT.pong) return;
    const frame = JSON.parse(data.toString());
    if (frame.type === "decision") decisions.push(frame);
    if (frame.type === "decision") onDecision();
    if (frame.type === "prompt") prompts.set(frame.text, frame.id);
    if (frame.type === "slow") slowed += 1;
    if (frame.type === "ack") unanswered.get(frame.id)?.();
    if (frame.type !== "refused") return;
    stage.failures.push(`Refused: ${frame.message}`);
    unanswered.get(frame.id)?.();
  });
  await once(ws, "open");
  const closed = once(ws, "close");
  const beating = setInterval(() => ws.send(HEARTBEAT.ping), HEARTBEAT.everyMs);
  defer(() => [clearInterval(beating), ws.terminate()]);

  let sent = 0;
  const send = (frame: object) => {
    sent += 1;
    ws.send(JSON.stringify(frame));
  };
  const about = (conversation: string, wait?: string) => ({
    ref: { ...AGENT, conversation, wait },
    title: "Fix the checkout",
    agentName: "Agent",
  });
  /** Settles once the relay has stored it. */
  const record = (conversation: string, frame: object, wait?: string) =>
    new Promise<void>((resolve, reject) => {
      closed.then(() => reject(new Error(`The link closed. ${stage.failures.join("\n")}`)), reject);
      const id = `frame-${sent}`;
      unanswered.set(id, resolve);
      send({ ...about(conversation, wait), ...frame, id });
    });

  send({ type: "hello", protocol: PROTOCOL, version: VERSION, bridge: "bench" });
  await Promise.race([once(ws, "message"), closed]);
  if (ws.readyState !== ws.OPEN) throw new Error(`The link closed. ${stage.failures.join("\n")}`);
  const names = { folderName: "shop", agentName: "Agent" };
  send({ type: "status", agents: [{ ...AGENT, ...names, ready: true }] });

  return {
    decisions,
    prompts,
    nextDecision: () => new Promise<void>((resolve) => (onDecision = resolve)),
    record,
    sent: () => sent,
    slowed: () => slowed,
    isOpen: () => ws.readyState === WebSocket.OPEN,
    /** The command is also the wait's id. */
    ask(conversation: string, command: string) {
      const folder = "/srv/shop";
      const ask = { kind: "permission", action: "command", subject: command, folder };
      const facts = { platform: "posix", workspace: folder, home: "/home/me", state: "/state" };
      send({
        type: "waiting",
        ...about(conversation, command),
        ask: { ...ask, choices: CHOICES },
        facts: { ...facts, settings: [], links: [] },
        digest: "digest",
      });
    },
    progress(conversation: string, turn: string, text: string) {
      send({ type: "progress", ...about(conversation), turn, task: "", tool: "", text });
    },
    /** Waits for the decision, and reports that the agent took it. */
    async apply(command: string) {
      const { id, ref } = await until(`the decision on "${command}"`, () =>
        decisions.find((decision) => decision.ref.wait === command),
      );
      const outcome = { result: "applied", waiting: false };
      await record(ref.conversation, { type: "outcome", decision: id, outcome }, command);
    },
  };
}
