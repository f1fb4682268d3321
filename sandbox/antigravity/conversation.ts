import { randomBytes, randomUUID } from "node:crypto";
import { jsonObject, patch, type JsonObject } from "./json.ts";
import { commandPrompt, filePrompt, variantPrompt } from "./prompts.ts";
import type { Details, Prompt, Setting } from "./prompts.ts";
import { asGeneric, withStatus } from "./steps.ts";
import type { Switches } from "./switches.ts";
import { Trajectory, type Defect } from "./trajectory.ts";
import { Wait } from "./wait.ts";
import { fileUri } from "./wire.ts";

export interface ConversationOptions {
  title?: string;
  /** Paths or file URIs. The default is the server's folders. */
  folders?: string[];
  id?: string;
  trajectoryId?: string;
  /** Where the summary names the folders. */
  workspacesIn?: "workspaces" | "trajectoryMetadata" | "workspaceUris";
  /** By default, true when it has folders and shares none with the server. */
  otherWindow?: boolean;
}

export interface ConversationHost extends Setting {
  changed(conversation: Conversation): void;
  removed(conversation: Conversation): void;
}

/** Plays the agent's side of one chat. */
export class Conversation {
  readonly id: string;
  readonly trajectoryId: string;
  readonly title: string;
  readonly folders: string[];
  readonly workspacesIn: NonNullable<ConversationOptions["workspacesIn"]>;
  readonly otherWindow: boolean;
  readonly trajectory: Trajectory;

  readonly #host: ConversationHost;
  readonly #waits = new Map<number, Wait>();
  /** The index of the planner step that is still being generated. */
  #thought: number | undefined;

  constructor(host: ConversationHost, options: ConversationOptions) {
    this.#host = host;
    this.id = options.id ?? randomUUID();
    this.trajectoryId = options.trajectoryId ?? randomUUID();
    this.title = options.title ?? "";
    this.folders = options.folders ?? host.folders;
    this.workspacesIn = options.workspacesIn ?? "workspaces";
    const own = host.folders.map(fileUri);
    const shared = this.folders.some((folder) => own.includes(fileUri(folder)));
    this.otherWindow = options.otherWindow ?? (this.folders.length > 0 && !shared);
    this.trajectory = new Trajectory(this.id, this.trajectoryId, () => host.changed(this));
  }

  /** Appends finished steps. */
  pad(count: number): void {
    this.#endThought();
    for (let made = 0; made < count; made++) this.#appendFinished();
    this.trajectory.publish();
  }

  /** The agent is busy, and needs nothing from the user. */
  think(): void {
    this.#endThought();
    this.#thought = this.trajectory.slots.length;
    const plannerResponse = { thinking: "Working out what to do next." };
    const step = this.trajectory.nextStep("PLANNER_RESPONSE", "GENERATING", { plannerResponse });
    this.trajectory.slots.push({ step });
    this.trajectory.running = true;
    this.trajectory.publish();
  }

  /** A finished reply. It completes the step that `think` began, if there is one. */
  say(text: string): void {
    const plannerResponse = {
      response: text,
      modifiedResponse: text,
      messageId: `bot-${randomUUID()}`,
      stopReason: "STOP_REASON_STOP_PATTERN",
    };
    if (this.#thought === undefined) {
      const step = this.trajectory.nextStep("PLANNER_RESPONSE", "DONE", { plannerResponse });
      this.trajectory.slots.push({ step });
    }
    this.#endThought({ plannerResponse });
    this.trajectory.publish();
  }

  /** Ends the turn. Whatever still waits is cancelled, and whatever runs is done. */
  finish(): void {
    for (const wait of this.#waits.values()) {
      wait.end(wait.status === "WAITING" ? "CANCELED" : "DONE");
    }
    this.#endThought();
    this.#goIdle();
  }

  /** Cuts the turn short, as the stop button does. */
  interrupt(waitingBecomes: Switches["canceledWait"] = "canceled"): void {
    for (const wait of this.#waits.values()) {
      if (wait.status !== "WAITING" || waitingBecomes === "canceled") wait.cancel();
      else if (waitingBecomes === "error") wait.end("ERROR", "context canceled");
    }
    this.#endThought({}, "CANCELED");
    this.#goIdle();
  }

  /** Drops the steps from `index` on. Their indices will be used again. */
  revert(index: number): void {
    this.trajectory.slots.splice(index);
    for (const wait of this.#waits.values()) {
      if (wait.index < index) continue;
      this.#waits.delete(wait.index);
      wait.end("CLEARED");
    }
    this.#endThought();
    this.#goIdle();
  }

  remove(): void {
    this.#host.removed(this);
    this.interrupt();
  }

  /** Appends a step as given, such as a recording. */
  push(rawStep: unknown): Wait {
    this.#endThought();
    const slot = { step: jsonObject.parse(rawStep), raw: true };
    return this.#track(new Wait(this.trajectory, this.#host.switches, slot));
  }

  /** Overwrites a step. One that already has a Wait keeps it. */
  replace(index: number, rawStep: unknown): Wait {
    if (!this.trajectory.slots[index]) throw new Error(`There is no step ${index} to replace.`);
    if (this.#thought === index) this.#thought = undefined;
    const slot = { step: jsonObject.parse(rawStep), raw: true };
    const wait = this.#waits.get(index);
    wait?.replace(slot);
    return wait ?? this.#track(new Wait(this.trajectory, this.#host.switches, slot, index));
  }

  pushOversized(): void {
    this.#pushDefective("oversized");
  }

  pushInvalidUtf8(): void {
    this.#pushDefective("utf8");
  }

  askCommand(command: string, options: { cwd?: string } = {}): Wait {
    const variant = this.#host.switches.commandVariant;
    return this.#ask(commandPrompt(variant, { ...options, command }, this.#setting));
  }

  askFile(
    path: string,
    options: { write?: boolean; variant?: Switches["fileVariant"] } = {},
  ): Wait {
    const variant = options.variant ?? this.#host.switches.fileVariant;
    return this.#ask(filePrompt(variant, { path, write: options.write }, this.#setting));
  }

  /** Asks under any key, known or not. */
  askVariant(key: string, details: Details = {}): Wait {
    return this.#ask(variantPrompt(key, details, this.#setting));
  }

  askQuestion(message?: string, options?: string[]): Wait {
    return this.askVariant("askQuestion", { message, options });
  }

  waitAt(index: number): Wait | undefined {
    return this.#waits.get(index);
  }

  get #setting(): Setting {
    return { folders: this.folders, switches: this.#host.switches };
  }

  #ask({ type, tool, summary, args, payload, request }: Prompt): Wait {
    this.#endThought();
    const id = randomBytes(4).toString("hex");
    const typed = this.trajectory.nextStep(
      type,
      "WAITING",
      { ...payload, requestedInteraction: request },
      { toolCall: { id, name: tool, argumentsJson: JSON.stringify(args) }, toolSummary: summary },
    );
    const { switches } = this.#host;
    const step = switches.waitingStepType === "generic" ? asGeneric(typed) : typed;
    return this.#track(new Wait(this.trajectory, switches, { step }));
  }

  #track(wait: Wait): Wait {
    this.#waits.set(wait.index, wait);
    return wait;
  }

  #appendFinished(defect?: Defect): void {
    const absolutePathUri = `${fileUri(this.folders[0] ?? "/srv/shared")}/README.md`;
    const viewFile = { absolutePathUri, endLine: 11, numLines: 12, numBytes: 340 };
    const step = this.trajectory.nextStep("VIEW_FILE", "DONE", { viewFile });
    this.trajectory.slots.push({ step, defect });
  }

  #pushDefective(defect: Defect): void {
    this.#endThought();
    this.#appendFinished(defect);
    this.trajectory.publish();
  }

  #endThought(changes: JsonObject = {}, status = "DONE"): void {
    if (this.#thought === undefined) return;
    const { slots } = this.trajectory;
    const slot = slots[this.#thought];
    if (slot) slots[this.#thought] = { step: withStatus(patch(slot.step, changes), status) };
    this.#thought = undefined;
  }

  /** A conversation that awaits an answer is never idle. */
  #goIdle(): void {
    this.trajectory.running = [...this.#waits.values()].some((wait) => wait.status === "WAITING");
    this.trajectory.publish();
  }
}
