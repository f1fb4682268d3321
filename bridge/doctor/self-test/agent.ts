import { randomUUID } from "node:crypto";
import type { RequestContent } from "../../../protocol/request.ts";
import {
  declined,
  type Adapter,
  type AdapterContext,
  type Agent,
  type PromptFile,
  type RequestEnding,
  type AgentCommand,
  type PreparedCommand,
  type RequestStatus,
  type PendingRequest,
  type RequestId,
} from "../../agents/adapter.ts";

const CONTENT: RequestContent = {
  kind: "permission",
  // Neither a rule nor auto mode answers a request of this action, so only a tap can.
  action: "other",
  subject: "A test of Gravity Relay. Nothing runs, whichever button you tap.",
  folder: "",
  choices: [
    { id: "allow", meaning: "allow_once" },
    { id: "deny", meaning: "deny" },
  ],
};

/** An agent with one conversation and one request. It runs nothing, and records what reaches it. */
export class SelfTestAgent implements Agent {
  readonly id = "self-test";
  readonly name = "Self-test";
  readonly conversation = randomUUID();
  /** The files of every prompt that it was given. */
  readonly files: PromptFile[] = [];
  private readonly request: PendingRequest = {
    conversation: this.conversation,
    wait: "tap",
    title: this.name,
    folders: [],
    ask: CONTENT,
  };
  private ending: RequestEnding | undefined;
  private context: AdapterContext | undefined;

  get tapped(): boolean {
    return this.ending?.kind === "recorded";
  }

  start(context: AdapterContext): Adapter {
    this.context = context;
    return {
      health: () => ({ ready: true }),
      readRequest: (id) => Promise.resolve(this.read(id)),
      resume: () => {},
      prepare: (command) => Promise.resolve(this.prepare(command)),
      verify: () => Promise.resolve(false),
      stop: () => {},
    };
  }

  raiseRequest(): void {
    this.context?.onWaiting(this.request);
  }

  /** Ends the request, unless it has been answered. */
  withdraw(): void {
    this.ending ??= { kind: "gone", cause: "cancelled" };
    this.context?.onMissing(this.request);
  }

  private read({ conversation }: RequestId): RequestStatus {
    // The relay also asks about the card of an earlier test whose process was killed.
    if (conversation !== this.conversation) return { kind: "ended", ending: { kind: "gone" } };
    if (this.ending) return { kind: "ended", ending: this.ending };
    return {
      kind: "waiting",
      request: this.request,
      answer: ({ choice }) => {
        const answer = CONTENT.choices.find(({ id }) => id === choice)?.meaning ?? "other";
        this.ending = { kind: "recorded", answer };
        return Promise.resolve({ kind: "accepted" });
      },
    };
  }

  private prepare(command: AgentCommand): PreparedCommand {
    if (command.kind !== "prompt" || command.conversation !== this.conversation) {
      return declined("The self-test takes messages only in its newest thread.");
    }
    return {
      kind: "ready",
      folders: [],
      mark: "",
      send: () => {
        this.files.push(...command.files);
        return Promise.resolve({ result: "delivered" });
      },
    };
  }
}
