// All that the core shows to people. It publishes views, which hold data and no wording, and
// `discord/publisher.ts` renders and queues them in the same transaction.
import type { CheckoutAction, TurnChanges } from "../../protocol/changes.ts";
import type { Progress } from "../../protocol/conversation.ts";
import type { OfferedFile } from "../../protocol/files.ts";
import type { FrameOf } from "../../protocol/frames.ts";
import type { AuditEntry, RequestEntry } from "./audit/store.ts";
import type { ScopedDiff } from "./changes/diffs.ts";
import type { ActionStateOf, StoredAction } from "./changes/store.ts";
import type { QueuedCommand } from "./commands/store.ts";
import type { Conversation, Turn } from "./conversations/store.ts";
import type { ListedTarget } from "./machines/targets.ts";
import type { Grant } from "./policy/access.ts";
import type { ProjectRow } from "./project/store.ts";
import type { Throttling } from "./quota/budget.ts";
import type { StoredRequest } from "./requests/state.ts";
import type { VoiceNote } from "./voice/store.ts";

/** Why a card that was posted earlier needs a person again. */
export type PingReason = "open" | "unconfirmed" | "failed";

export interface CardLink {
  subject: string;
  /** Unset while the card is being posted. */
  url: string | undefined;
}

type InTurn = { conversation: Conversation; turn: Turn };

/** `ping` lists the users to notify. */
export type View =
  // Requests
  | { kind: "card"; request: StoredRequest; ping: string[] }
  | { kind: "card_ping"; reason: PingReason; card: CardLink; ping: string[] }
  | { kind: "reminder"; cards: (CardLink & { online: boolean })[]; ping: string[] }
  | { kind: "automatic_answers"; entries: AuditEntry<RequestEntry>[] }
  // Prompts and stops
  | { kind: "receipt" | "prompt_held" | "command_lost"; command: QueuedCommand }
  | { kind: "voice_note"; note: VoiceNote; targets: ListedTarget[] }
  // Conversations
  | { kind: "header"; conversation: Conversation; blocked: boolean }
  | { kind: "desk_prompt"; text: string }
  | { kind: "resumed"; by: string }
  | { kind: "reply"; text: string }
  | { kind: "file"; file: OfferedFile }
  | { kind: "artifact"; name: string; text: string }
  | (InTurn & { kind: "turn"; prompt?: string })
  | (InTurn & { kind: "turn_duration"; tookMs: number; changes?: TurnChanges })
  | (InTurn & { kind: "turn_end"; ending: FrameOf<"turn_end">; notify: boolean })
  // Changes
  | { kind: "diff"; diff: ScopedDiff }
  | { kind: "action"; action: StoredAction }
  | { kind: "action_ping"; action: CheckoutAction; state: ActionStateOf<"sent" | "ended"> }
  | Notice;

/** `machine` and `folder` are names. */
export type Notice =
  | { kind: "machine_offline" | "event_lost"; machine: string }
  | { kind: "frame_failed"; machine: string; at: number }
  | { kind: "slowed"; machine: string; level: Throttling["level"] }
  | { kind: "moved_out"; machine: string; folder: string }
  | { kind: "moved_in"; machine: string; folder: string; from: FormerProject; rules: number }
  | { kind: "auto_ended" | "draft_started" };

export type ViewOf<Kind> = View & { kind: Kind };
export type ChangesOfTurn = { turn: string; changes?: TurnChanges };
export type FormerProject = Pick<ProjectRow, "name" | "channel_id">;

/** A view is known by its key, which the core chooses. A conversation's id is its header's key. */
export interface Publisher {
  /** Shows a view in a conversation's thread, or else in the channel. A known key is replaced. */
  publish(key: string, view: View, conversation?: string): void;
  /** Shows progress in a published turn, if that can be done at once. Nothing is stored. */
  showProgress(key: string, turn: ViewOf<"turn">, progress: Progress): Promise<void>;
  has(key: string): boolean;
  /** False while the view is still queued, so that nobody can have seen it. */
  mayBeShown(key: string): boolean;
  /** The message that shows a view's latest content, and since when. Undefined until one does. */
  shownAs(key: string): { message: string; since: number } | undefined;
  /** Drops a view that is still queued. */
  retract(key: string): void;
  /** Sends a view again, in case people see an older one. */
  resend(key: string): void;
  /** Undefined until the view has been posted. */
  linkTo(key: string): string | undefined;
  /** The conversation that a thread shows. */
  conversationAt(thread: string): string | undefined;
  /** Shows or hides the project's channel, as the grant says. */
  setViewer(grant: Grant): void;
  /** These two only stop tracking views. What was posted stays for people to read. */
  removeThread(conversation: string): void;
  removeExpired(): void;
  /** Drops all queued work, and deletes the project's channel at that time. */
  deleteChannel(at: number): void;
  /** Whether a change to the channel, such as its deletion, is still to be made. */
  isChangingChannel(): boolean;
}
