import * as z from "zod";
import { LIMITS } from "../../protocol/limits.ts";
import { directoryOf } from "../directory/object.ts";
import { mayAct } from "../discord/access.ts";
import { Attachment } from "../discord/attachment.ts";
import { quiet } from "../discord/message.ts";
import { renderOffer } from "../discord/render/offer.ts";
import { Identified } from "../discord/rest.ts";
import { timeOf } from "../discord/snowflake.ts";
import type { Env } from "../env.ts";
import { parseSpan } from "../policy/auto.ts";
import type { Settings } from "../settings.ts";
import { KEYWORDS } from "./keywords.ts";
import type { RolesOf } from "./roles.ts";
import type { ReaderStore } from "./store.ts";
import { withAgent } from "../project/offers.ts";

const User = z.object({ id: z.string(), bot: z.boolean().default(false) });

export const Typed = Identified.extend({
  type: z.int(),
  author: User,
  content: z.string(),
  attachments: z.array(Attachment).default([]),
  sticker_items: z.array(z.unknown()).default([]),
  poll: z.unknown().optional(),
  message_snapshots: z.array(z.unknown()).default([]),
  mentions: z.array(User).default([]),
  mention_roles: z.array(z.string()).default([]),
  mention_everyone: z.boolean().default(false),
  referenced_message: z.object({ author: User }).nullish(),
});
export type Typed = z.infer<typeof Typed>;

export interface Place {
  id: string;
  project: string;
  isThread: boolean;
}

interface Context {
  env: Env;
  settings: Settings;
  store: ReaderStore;
  rolesOf: RolesOf;
}

/** Plain messages and replies. The other types are Discord's own notices. */
const WRITTEN = [0, 19];
const NO_INTENT =
  "I cannot read typed messages. In Discord's developer portal, turn on **Bot → Message Content Intent**. Until then, use `/ask` or the Reply button.";

/** Acts on one message. Safe to repeat: the project knows each by its id. */
export async function takeTyped(
  message: Typed,
  place: Place,
  { env, settings, store, rolesOf }: Context,
): Promise<void> {
  const { id: source, author, attachments: files } = message;
  if (!isForAgent(message)) return;
  const project = env.PROJECT.getByName(place.project);
  const thread = place.isThread ? place.id : undefined;
  const answer = (text: string): Promise<void> => project.notice(source, quiet(text), thread);

  // Whatever mentions are left are of bots, and a leading one only says whom this is for.
  const text = message.content.replace(/^\s*<@!?\d+>/, "").trim();
  const keyword = Object.values(KEYWORDS).find(({ pattern }) => pattern.test(text));
  const roles = settings.OWNER_IDS.includes(author.id) ? [] : await rolesOf(author.id);
  if (!roles) return answer("A message was not sent: Discord did not give its author's roles.");
  const [guild, actor] = [settings.DISCORD_GUILD_ID, { user: author.id, roles }];
  const need = keyword?.need ?? "prompt";
  // A message cannot be answered in private, so a refusal is silent.
  if (!(await mayAct(env, settings, { guild, actor, need, project: () => place.project }))) return;
  store.noteActivity();

  if (message.content === "" && files.length === 0) {
    const other =
      message.poll || message.sticker_items.length + message.message_snapshots.length > 0;
    if (other || store.reading().explained) return;
    await answer(NO_INTENT);
    return store.update({ explained: true });
  }
  if (text === "" && files.length === 0) return;

  if (keyword === KEYWORDS.auto) {
    const [, mode = "", ...time] = text.toLowerCase().split(/\s+/);
    const span = parseSpan(mode === "on" ? time.join(" ") : "");
    if (mode !== "on" && mode !== "off")
      return answer("Type `!auto on`, `!auto on 2h` or `!auto off`.");
    if (!span.ok) return answer(`Nothing was changed. ${span.problem}`);
    if (Date.now() - timeOf(source) > LIMITS.typedAutoMs) {
      return answer("That `!auto` was read too late, so it was ignored. Use `/auto`.");
    }
    const said = await project.setAuto({ source, user: author.id }, mode === "on", span.value);
    return answer(said.text);
  }
  if (keyword === KEYWORDS.stop) {
    if (thread === undefined)
      return answer("Type `!stop` in the thread of the conversation to stop.");
    // By then it could hit a turn that its sender never saw.
    if (Date.now() - timeOf(source) > LIMITS.stopMs)
      return answer("That `!stop` was read too late, so it was ignored.");
    const said = await project.stop({ thread }, { source, by: author.id });
    return said.done ? undefined : answer(said.text);
  }
  const prompt = { source, by: author.id, roles, text, files, typed: true };
  if (thread !== undefined) {
    const said = await project.prompt({ thread }, prompt);
    return said.done ? undefined : answer(said.text);
  }
  await directoryOf(env).saveDraft(prompt);
  await project.notice(source, renderOffer(source, withAgent(await project.offers(), undefined)));
}

function isForAgent(message: Typed): boolean {
  const { type, author, mentions, referenced_message: repliedTo } = message;
  const people = [...mentions, ...(repliedTo ? [repliedTo.author] : [])].some(({ bot }) => !bot);
  const crowds = message.mention_everyone || message.mention_roles.length > 0;
  return WRITTEN.includes(type) && !author.bot && !people && !crowds;
}
