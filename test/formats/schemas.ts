// Every schema that outlives a release. A label is the schema's name in the recordings, so it stays.
import * as z from "zod";
import { Stored as AcpRecord } from "../../bridge/agents/acp/records.ts";
import { Memo } from "../../bridge/agents/hooks/desk-wait.ts";
import { HelloLine } from "../../bridge/agents/hooks/hook-call.ts";
import { Places } from "../../bridge/agents/hooks/install/index.ts";
import { OptIn } from "../../bridge/agents/opt-in.ts";
import { Terminal } from "../../bridge/agents/terminal/records.ts";
import { WindowReport } from "../../bridge/observer/inspection.ts";
import { Backup, PatchRecord } from "../../bridge/observer/records.ts";
import { Listed } from "../../bridge/observer/windows.ts";
import { Claim } from "../../bridge/state/claims.ts";
import { Folder } from "../../bridge/state/folders.ts";
import { Stored as Joined } from "../../bridge/state/joined.ts";
import { Stored as Pairing } from "../../bridge/state/pairing.ts";
import { Named } from "../../cli/extension.ts";
import { Given } from "../../cli/setup/inputs.ts";
import { Overrides } from "../../extension/observer/patterns.ts";
import { DownFrame, JournalFrame, UpFrame } from "../../protocol/frames.ts";
import { HEARTBEAT, LIMITS } from "../../protocol/limits.ts";
import * as routes from "../../protocol/routes.ts";
import { COMMANDS } from "../../worker/discord/commands.ts";
import { Press } from "../../worker/discord/custom-id.ts";
import { Message } from "../../worker/discord/message.ts";
import { Grant } from "../../worker/policy/access.ts";
import { Rule } from "../../worker/policy/rule.ts";
import { Peer } from "../../worker/project/bridges.ts";
import { Command, Prompt } from "../../worker/project/commands/store.ts";
import { Conversation } from "../../worker/project/conversations/store.ts";
import { Answered, Change } from "../../worker/project/policy/audit-store.ts";
import { Auto } from "../../worker/project/policy/store.ts";
import { Target } from "../../worker/project/project-store.ts";
import { Request } from "../../worker/project/requests/state.ts";
import { Settings } from "../../worker/settings.ts";

type Option = ReturnType<typeof JSON.parse>;

/** What may be typed in Discord, with each command as an optional field. */
function takes(options: readonly Option[] = []): z.ZodType {
  const valueOf = ({ type = 1, options: inner, choices, ...bounds }: Option) => {
    if (type <= 2) return takes(inner);
    if (choices) return z.enum(choices.map(({ value }: Option) => value));
    if (type === 3)
      return z
        .string()
        .min(bounds.min_length ?? 0)
        .max(bounds.max_length ?? 6000);
    if (type === 4)
      return z
        .int()
        .min(bounds.min_value ?? -Infinity)
        .max(bounds.max_value ?? Infinity);
    return z.enum([`type ${type}`]);
  };
  const fields = options.map((it) => [it.name, it.required ? valueOf(it) : valueOf(it).optional()]);
  return z.object(Object.fromEntries(fields));
}

/** What a released program also has to read when today's code writes it. */
export const SENT = {
  down: DownFrame,
  "pair preview": routes.PairPreview,
  "pair reply": routes.PairReply,
  "link reply": routes.LinkReply,
  machine: routes.Machine,
  revoked: routes.Revoked,
  health: routes.RelayHealth,
  checkup: routes.Checkup,
  refusal: routes.Refusal,
  "window report": WindowReport,
};

export const SCHEMAS = {
  ...SENT,
  up: UpFrame,
  "connect query": routes.ConnectQuery,
  "pair request": routes.PairRequest,
  "link request": routes.LinkRequest,
  "bytes in a frame": z.int().max(LIMITS.frameBytes),
  "ms between heartbeats": z.int().max(HEARTBEAT.silenceMs),
  "hook hello": HelloLine,
  "hook memo": Memo,
  settings: Settings,
  "setup settings": Given,
  "slash commands": takes(COMMANDS),
  button: Press,

  attachment: Peer,
  requests: Request,
  conversations: Conversation,
  commands: Command,
  drafts: Prompt,
  targets: Target,
  messages: Message,
  rules: Rule,
  grants: Grant,
  auto: Auto,
  "audit answer": Answered,
  "audit change": Change,

  "pairing.json": Pairing,
  "editors.json": Named,
  "acp/": AcpRecord,
  "agents/": OptIn,
  "agent-hooks/installed/": Places,
  "claims/": Claim,
  "folders/": Folder,
  "joined/": Joined,
  "journal/": JournalFrame,
  "terminals/": Terminal,
  "observer/editors/": PatchRecord,
  "observer backup": Backup,
  "observer/windows/": Listed,
  "observer/patterns.json": Overrides,
};
