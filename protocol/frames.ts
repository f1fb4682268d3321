import * as z from "zod";
import { AgentControls, CommandUse, Mode } from "./agent-controls.ts";
import { ActionPreview, Caveats, CheckoutAction, CheckoutResult, DiffScope } from "./changes.ts";
import { CommandResult, EVENTS, Model, Progress } from "./conversation.ts";
import { FileId, OfferedFile } from "./files.ts";
import { Links } from "./links.ts";
import { parseJson, type Parsed } from "./parse.ts";
import {
  ConversationInfo,
  AgentRef,
  QuestionAnswer,
  Changes,
  ConversationRef,
  Detail,
  Field,
  Id,
  Meaning,
  Name,
  Outcome,
  RequestReport,
  Slug,
  RequestRef,
} from "./request.ts";
import { DeskDirections, LastExchange, RecentConversation } from "./resume.ts";
import { OffersResult, RepositoryName } from "./repositories.ts";
import { ATTACHMENTS_PATH } from "./routes.ts";

/** Close codes that tell a bridge not to treat the close as an outage. */
export const CLOSE = { revoked: 4001, incompatible: 4002, flooding: 4029 } as const;

/** What a slowed project holds back. Each includes those before it, and progress. */
export const SlowdownLevel = z.enum(["replies", "turns", "cards"]);
export type SlowdownLevel = z.infer<typeof SlowdownLevel>;

export const AgentStatus = AgentRef.extend({
  folderName: Name,
  agentName: Name,
  /** The agent can be read, so decisions and commands may be sent for it. */
  ready: z.boolean(),
  /** A new conversation goes to it only by name, or where the workspace has no other agent. */
  standby: z.boolean().optional(),
  /** It only raises requests, so no conversation can be started with it. */
  requestsOnly: z.boolean().optional(),
  problem: Detail.optional(),
});
export type AgentStatus = z.infer<typeof AgentStatus>;

/** How a request ended, or what came of a decision. */
export const OutcomeFrame = z.object({
  type: z.literal("outcome"),
  id: Slug,
  ref: RequestRef,
  decision: Slug.optional(),
  outcome: Outcome,
});
export type OutcomeFrame = z.infer<typeof OutcomeFrame>;

/** What came of a `start`, `prompt` or `stop`. */
export const ResultFrame = CommandResult.extend({
  type: z.literal("result"),
  id: Slug,
  ref: AgentRef,
  command: Slug,
});
export type ResultFrame = z.infer<typeof ResultFrame>;

export const ActionResultFrame = CheckoutResult.extend({
  type: z.literal("action_result"),
  id: Slug,
  ref: ConversationRef,
  /** The id of the `action` frame. */
  command: Slug,
});
export type ActionResultFrame = z.infer<typeof ActionResultFrame>;

const inConversation = {
  ...ConversationInfo.shape,
  id: Slug,
  ref: ConversationRef,
  /** Set on a turn's start, last reply and end, when they pass replies that a slowdown holds back. */
  ahead: z.boolean().optional(),
};
const EventFrames = [
  EVENTS.turnStart.extend(inConversation),
  EVENTS.turnEnd.extend(inConversation),
  EVENTS.said.extend(inConversation),
  EVENTS.artifact.extend(inConversation),
  EVENTS.file.extend(inConversation),
  EVENTS.ran.extend(inConversation),
] as const;
export type EventFrame = z.infer<(typeof EventFrames)[number]>;

/** A bridge keeps each of these on disk, and sends it until `ack` or `refused` names its id. */
export const JournalFrame = z.discriminatedUnion("type", [
  OutcomeFrame,
  ResultFrame,
  ActionResultFrame,
  ...EventFrames,
]);
export type JournalFrame = z.infer<typeof JournalFrame>;

export const QueryResult = OffersResult.extend({
  models: z.array(Model).max(100).optional(),
  controls: AgentControls.optional(),
  changes: Changes.optional(),
  /** With `changes`: what they may lack or hold, and the base that a branch was compared with. */
  caveats: Caveats.optional(),
  base: Field.optional(),
  preview: ActionPreview.optional(),
  file: OfferedFile.optional(),
  /** Each fits one of Discord's suggestions. */
  paths: z.array(z.string().min(1).max(100)).max(25).optional(),
  /** Of an offered file, in base64. */
  part: z.string().optional(),
  /** A voice note's bytes, in base64. */
  audio: z.string().optional(),
  recent: z.array(RecentConversation).optional(),
  exchange: LastExchange.optional(),
  directions: DeskDirections.optional(),
  problem: Detail.optional(),
});
export type QueryResult = z.infer<typeof QueryResult>;

export const UpFrame = z.discriminatedUnion("type", [
  z.object({ type: z.literal("hello"), protocol: z.int().min(1), version: Name, bridge: Slug }),
  z.object({
    type: z.literal("status"),
    agents: z.array(AgentStatus).max(128),
    /** What is wrong with the machine as a whole. */
    problem: Detail.optional(),
  }),
  z.object({
    type: z.literal("disabled"),
    id: Slug,
    workspace: Slug,
    /** The machine could not store that the folder is off, so the relay remembers it meanwhile. */
    unsaved: z.boolean().optional(),
  }),
  /** A journal entry was damaged, and its conversation is not known. */
  z.object({ type: z.literal("lost"), id: Slug }),
  RequestReport.extend({ type: z.literal("waiting") }),
  /** Never stored, by either end. */
  Progress.extend({ type: z.literal("progress"), ref: ConversationRef }),
  QueryResult.extend({ type: z.literal("findings"), query: Slug }),
  /** Asks for links to these workspaces' channel, threads and open cards. `located` answers it. */
  z.object({ type: z.literal("locate"), query: Slug, workspaces: z.array(Slug).max(128) }),
  ...JournalFrame.options,
]);
export type UpFrame = z.infer<typeof UpFrame>;
export type FrameOf<Type> = Extract<UpFrame, { type: Type }>;

/** `expiresAt` is on the relay's clock, which `welcome` gives. */
const claimable = { id: Slug, expiresAt: z.number() };

/** Applied only if `digest` still matches. Once cancelled, it is repeated with `expiresAt` 0. */
export const DecisionFrame = z.object({
  type: z.literal("decision"),
  ...claimable,
  ref: RequestRef,
  choice: Slug,
  meaning: Meaning,
  reason: z.string().optional(),
  answers: z.array(QuestionAnswer).optional(),
  digest: z.string(),
  /** The branch that its card showed. A permission is answered only on that branch. */
  branch: Field.optional(),
});
export type DecisionFrame = z.infer<typeof DecisionFrame>;

const CommandFrames = [
  z.object({
    type: z.literal("start"),
    ...claimable,
    ref: AgentRef,
    /** By default it gets a worktree only while another turn runs in the workspace's checkout. */
    worktree: z.boolean().optional(),
    /** The start of its first prompt, from which a worktree's branch is named. */
    title: Field.optional(),
  }),
  z.object({
    type: z.literal("prompt"),
    ...claimable,
    ref: ConversationRef,
    text: z.string(),
    /** The relay's route that lists its files, if it has any. */
    attachments: z.string().startsWith(ATTACHMENTS_PATH).optional(),
    model: z.string().optional(),
    /** It lasts beyond this prompt. */
    mode: Mode.optional(),
    /** By default `never`. */
    commandUse: CommandUse.optional(),
    /** The sender knows that it may accept edits that are under review. */
    acceptEdits: z.boolean(),
    /** If a terminal has the session and cannot take the prompt, it goes to a fork of that. */
    fork: z.boolean().optional(),
    /** A running turn that it may join. An agent that cannot steer that turn answers `busy`. */
    steer: Id.optional(),
  }),
  z.object({ type: z.literal("stop"), ...claimable, ref: ConversationRef, turn: Id }),
] as const;
export type CommandFrame = z.infer<(typeof CommandFrames)[number]>;

/** Carried out at most once, and only if a fresh preview has the same digest. */
export const ActionFrame = z.object({
  type: z.literal("action"),
  ...claimable,
  ref: ConversationRef,
  action: CheckoutAction,
  turn: Id.optional(),
  digest: Id,
  /** The commit's message, or the pull request's title. The digest does not cover it. */
  message: Field.optional(),
});
export type ActionFrame = z.infer<typeof ActionFrame>;

const aboutConversation = { id: Slug, ref: ConversationRef };

/** `findings` answers each. Only `desk` changes anything. */
const QueryFrames = [
  /** Offers the file at a path. The relay asks for its parts just before it posts it. */
  z.object({ type: z.literal("file"), ...aboutConversation, path: z.string() }),
  z.object({ type: z.literal("file_names"), ...aboutConversation, typed: z.string() }),
  z.object({
    type: z.literal("file_part"),
    ...aboutConversation,
    file: FileId,
    offset: z.int().min(0),
  }),
  z.object({ type: z.literal("recent"), id: Slug, ref: AgentRef }),
  z.object({ type: z.literal("exchange"), ...aboutConversation }),
  /** It also ends the idle process that has the session, which the next prompt starts again. */
  z.object({ type: z.literal("desk"), ...aboutConversation }),
  z.object({ type: z.literal("models"), id: Slug, ref: AgentRef }),
  z.object({ type: z.literal("audio"), id: Slug, ref: AgentRef, url: z.string() }),
  z.object({ type: z.literal("controls"), ...aboutConversation }),
  z.object({
    type: z.literal("diff"),
    ...aboutConversation,
    /** By default `turn`. */
    scope: DiffScope.optional(),
    /** By default the latest turn that changed a file, which may still be running. */
    turn: Id.optional(),
  }),
  z.object({
    type: z.literal("preview"),
    ...aboutConversation,
    action: CheckoutAction,
    /** By default, undo takes the latest turn that changed a file, and redo the one last undone. */
    turn: Id.optional(),
    /** The conversation's title, from which a message is proposed. */
    title: Field.optional(),
  }),
] as const;
export type QueryFrame = z.infer<(typeof QueryFrames)[number]>;

/** Asks for the names of the repositories on offer or, with `enable`, turns one of them on. */
export const RepositoriesFrame = z.object({
  type: z.literal("repositories"),
  id: Slug,
  enable: RepositoryName.optional(),
});
export type RepositoriesFrame = z.infer<typeof RepositoriesFrame>;

export const DownFrame = z.discriminatedUnion("type", [
  z.object({ type: z.literal("welcome"), version: z.string(), now: z.number() }),
  /** The relay holds this request open, and asks to hear how it ends. */
  z.object({ type: z.literal("watch"), ref: RequestRef }),
  /**
   * For a request that is `holding`: its card is in Discord, or its dialog is wanted at the desk.
   * Neither is repeated, since a lost connection shows the dialog too.
   */
  z.object({ type: z.literal("posted"), ref: RequestRef }),
  z.object({ type: z.literal("release"), ref: RequestRef }),
  /** This turn is running, as far as the relay knows, and it asks to hear the rest. */
  z.object({ type: z.literal("resume"), ref: ConversationRef, turn: Id }),
  DecisionFrame,
  ...CommandFrames,
  ActionFrame,
  ...QueryFrames,
  RepositoriesFrame,
  /** Auto mode, sent after each welcome and each change. Without `until`, it has no end. */
  z.object({ type: z.literal("auto"), on: z.boolean(), until: z.number().optional() }),
  /** The project is over a limit. A frame was dropped, and so is every event sent after it. */
  z.object({
    type: z.literal("slow"),
    holds: SlowdownLevel,
    ms: z.number().min(0),
    message: z.string(),
    /** The request whose report was dropped, if it was a report. */
    wait: RequestRef.optional(),
  }),
  Links.extend({ type: z.literal("located"), query: Slug }),
  /** The workspace was turned off, and its machine could not store that. It comes before `welcome`. */
  z.object({ type: z.literal("disable"), workspace: Slug }),
  z.object({ type: z.literal("ack"), id: Slug }),
  z.object({
    type: z.literal("refused"),
    /** `failed` means that the relay could not store the frame, and the bridge marks the gap. */
    code: z.string(),
    message: z.string(),
    id: Slug.optional(),
  }),
]);
export type DownFrame = z.infer<typeof DownFrame>;

/** A `refused` code: the same report may be sent again later. */
export const TOO_MANY_OPEN = "too_many_open";

const Envelope = z.object({ type: z.string(), id: Slug.optional().catch(undefined) });

/** `value` is undefined for a type from a later release, which both ends ignore. */
export type ParsedFrame<T> = Parsed<T | undefined> & { id?: string };

export function parseUp(text: string): ParsedFrame<UpFrame> {
  return parseFrame(UpFrame, text);
}

export function parseDown(text: string): ParsedFrame<DownFrame> {
  return parseFrame(DownFrame, text);
}

function parseFrame<T>(
  schema: z.ZodType<T> & { options: readonly { shape: { type: { value: string } } }[] },
  text: string,
): ParsedFrame<T> {
  const envelope = parseJson(Envelope, text);
  if (!envelope.ok) return envelope;
  const { type, id } = envelope.value;
  const known = schema.options.some((option) => option.shape.type.value === type);
  return { ...(known ? parseJson(schema, text) : { ok: true, value: undefined }), id };
}
