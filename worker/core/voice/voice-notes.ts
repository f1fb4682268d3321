import { LIMITS, MINUTE_MS, SECOND_MS } from "../../../protocol/limits.ts";
import { keyOf } from "../../ids.ts";
import type { PromptResult, Prompts } from "../commands/prompts.ts";
import { promptFrom } from "../commands/store.ts";
import type { TypedPrompts } from "../commands/typed-prompts.ts";
import type { Conversations } from "../conversations/conversations.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Queries } from "../machines/queries.ts";
import { withAgent, type Targets } from "../machines/targets.ts";
import type { Requester } from "../policy/access.ts";
import type { VoiceNote, VoiceNoteStore, VoiceProblem } from "./store.ts";

/** Takes audio in base64. Never rejects. */
export type Transcribe = (audio: string) => Promise<{ text: string } | VoiceProblem>;

export interface Recording {
  url: string;
  bytes: number;
  seconds: number;
}

export type VoiceResult = PromptResult | { kind: "not_open" } | { kind: "edited_since" };

const DOWNLOAD_MS = 20 * SECOND_MS;
/** Longer than a download and a transcription can take. */
const TRANSCRIBING_MS = 2 * MINUTE_MS;

/** Turns voice notes into text, which becomes a prompt only when a person sends what is on show. */
export class VoiceNotes extends Feature {
  constructor(
    shared: Shared,
    private readonly store: VoiceNoteStore,
    private readonly conversations: Conversations,
    private readonly targets: Targets,
    private readonly queries: Queries,
    private readonly prompts: Prompts,
    private readonly typedPrompts: TypedPrompts,
    private readonly transcribe: Transcribe | undefined,
  ) {
    super(shared);
  }

  /** A repeat of a message changes nothing. */
  take(
    { source, user }: Requester,
    recording: Recording,
    reply: VoiceNote["reply"],
    thread?: string,
  ): PromptResult {
    const id = keyOf("voice", source);
    const add = (conversation?: string): PromptResult => {
      if (!this.publisher.has(id))
        this.save({ id, by: user, conversation, reply, state: firstState(recording) });
      return { kind: "taken" };
    };
    return thread === undefined
      ? this.transact(add)
      : this.conversations.change({ thread }, (conversation) => add(conversation.id));
  }

  /** `target` says where a note in the channel is to start its conversation. */
  send(id: string, revision: number, target: string, by: Requester): VoiceResult {
    return this.transact(() => {
      const note = this.openNote(id);
      if (!note) return { kind: "not_open" };
      if (note.state.revision !== revision) return { kind: "edited_since" };
      const { conversation, reply } = note;
      const spoken = promptFrom({ ...by, source: `voice-${id}` }, note.state.text);
      const prompt = { ...spoken, quoted: reply?.quoted, files: reply?.files ?? [] };
      // Send says nothing of a card, so the receipt only offers the text as an answer.
      const typing = { at: Date.now(), aside: false, replyTo: reply?.to, current: false, lagMs: 0 };
      const result =
        conversation === undefined
          ? this.prompts.start(target, prompt, by)
          : this.typedPrompts.take({ conversation }, prompt, typing);
      if (result.kind === "taken" || result.kind === "started")
        this.save({ ...note, state: { name: "sent", by: by.user } });
      return result;
    });
  }

  /** Undefined unless the note is open. */
  textOf(id: string): string | undefined {
    return this.openNote(id)?.state.text;
  }

  /** Replaces an open note's text. With none, discards the note. */
  edit(id: string, text: string | undefined): VoiceResult {
    return this.transact(() => {
      const note = this.openNote(id);
      if (!note) return { kind: "not_open" };
      const revision = note.state.revision + 1;
      this.save({
        ...note,
        state: text === undefined ? { name: "discarded" } : { ...note.state, text, revision },
      });
      return { kind: "taken" };
    });
  }

  nextDue(): number {
    return this.store.nextDue();
  }

  /** Moves one due note on. A note that is found still transcribing was cut short by an eviction. */
  async step(): Promise<void> {
    const [note] = this.store.due(Date.now());
    if (!note) return;
    const become = (state: VoiceNote["state"]): void =>
      this.transact(() => this.store.get(note.id) && this.save({ ...note, state }));
    if (note.state.name === "open") return become({ name: "lapsed" });
    if (note.state.name !== "queued")
      return become({ name: "failed", problem: "failed", detail: "The relay was restarted." });
    become({ name: "transcribing" });
    const heard = await this.listen(note, note.state.url);
    become("problem" in heard ? { name: "failed", ...heard } : stateWith(heard.text.trim()));
  }

  /** Discord's CDN refuses Workers, so a bridge downloads it: in a thread, only that conversation's. */
  private async listen({ conversation }: VoiceNote, url: string): ReturnType<Transcribe> {
    if (!this.transcribe) return { problem: "no_binding" };
    const from =
      conversation === undefined ? this.targets.list()[0] : this.conversations.at({ conversation });
    const socket = from && this.bridges.route(from.machine, from.ref);
    if (!from || !socket) return { problem: "offline" };
    const query = { type: "audio", ref: from.ref, url } as const;
    const { audio, problem } = await this.queries.ask(socket, query, DOWNLOAD_MS);
    return audio === undefined ? { problem: "failed", detail: problem } : this.transcribe(audio);
  }

  /** Alarms can run late, so the deadline is checked here too. */
  private openNote(id: string): (VoiceNote & { state: { name: "open" } }) | undefined {
    const note = this.store.get(id);
    const open = note?.state.name === "open" && Date.now() < note.state.until && note.state;
    return note && open ? { ...note, state: open } : undefined;
  }

  private save(note: VoiceNote): void {
    const dueAt = dueAtOf(note.state);
    if (dueAt === undefined) this.store.remove(note.id);
    else this.store.save(note, dueAt);
    const { id, conversation } = note;
    const targets = conversation === undefined ? withAgent(this.targets.list(), undefined) : [];
    const view = { kind: "voice_note", note, targets } as const;
    if (conversation === undefined) this.publisher.publish(id, view);
    else this.conversations.publish(conversation, id, view);
  }
}

/** Undefined for a note that needs no row any more. */
function dueAtOf(state: VoiceNote["state"]): number | undefined {
  if (state.name === "queued") return Date.now();
  if (state.name === "transcribing") return Date.now() + TRANSCRIBING_MS;
  return state.name === "open" ? state.until : undefined;
}

function firstState({ url, bytes, seconds }: Recording): VoiceNote["state"] {
  const fits = bytes <= LIMITS.voiceBytes && seconds * SECOND_MS <= LIMITS.voiceMs;
  return fits ? { name: "queued", url } : { name: "failed", problem: "too_long" };
}

function stateWith(text: string): VoiceNote["state"] {
  if (!/[\p{L}\p{N}]/u.test(text)) return { name: "failed", problem: "silent" };
  if (text.length > LIMITS.promptChars) return { name: "failed", problem: "too_long" };
  return { name: "open", text, revision: 1, until: Date.now() + LIMITS.promptMs };
}
