import { code } from "../../discord/markdown.ts";
import { IN_CHANNEL, type Permission } from "../../discord/permissions.ts";
import { ERROR, type Failure } from "../../discord/rest.ts";
import type { Entry } from "./deliveries.ts";

export type Action = "channel" | "thread" | "post" | "edit" | "check" | "look";

const DOING: Record<Action, string> = {
  channel: "create the project's channel",
  thread: "start a thread",
  post: "post a message",
  edit: "update a message",
  check: "check a message",
  look: "look for a message",
};

/** An invalid body, one too large, AutoMod's two verdicts, and a harmful link. */
const DISLIKED = [50035, 40005, 200000, 200001, 240000];

/** Discord objects to what was written, so writing the same again cannot work. */
export function isDisliked(failure: Failure): boolean {
  return failure.kind === "refused" && DISLIKED.includes(failure.code);
}

/** What `/status` says of a failed call, with the remedy. */
export function problemOf(action: Action, entry: Entry, failure: Failure): string {
  const couldNot = `Could not ${DOING[action]}`;
  if (failure.kind === "limited") return `${couldNot}: Discord asked us to wait. Trying again.`;
  if (failure.kind === "unknown") return `${couldNot}: ${failure.message}. Trying again.`;
  if (failure.status === 401) {
    return "Discord refused the bot token. Set a new `DISCORD_BOT_TOKEN`; sending resumes within 10 minutes.";
  }
  if (failure.code === ERROR.missingAccess || failure.code === ERROR.missingPermissions) {
    const unseen = failure.code === ERROR.missingAccess ? ["View Channels"] : [];
    const names = `**${[...new Set([...unseen, ...needs(action, entry)])].join("**, **")}**`;
    return `${couldNot}: the bot needs ${names}. Grant that to its role, in Server Settings → Roles and in the channel's permissions, then run \`/status\` again.`;
  }
  return `${couldNot}: Discord said ${code(failure.message)} (code ${failure.code}).`;
}

function needs(action: Action, { key, thread, message }: Entry): Permission[] {
  // A bot can give out only permissions that it holds.
  if (action === "channel") return ["Manage Channels", ...IN_CHANNEL];
  if (action === "thread") return ["Create Public Threads"];
  if (action === "check" || action === "look") return ["Read Message History"];
  const send = key === thread ? "Send Messages" : "Send Messages in Threads";
  return message.file ? [send, "Attach Files"] : [send];
}
