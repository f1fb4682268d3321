import { SECOND_MS } from "../../../../protocol/limits.ts";
import { isBlank } from "../../../core/commands/content.ts";
import { answerKey } from "../../../core/commands/prompts.ts";
import type { Prompt } from "../../../core/commands/store.ts";
import { withAgent } from "../../../core/machines/targets.ts";
import type { ProjectCore } from "../../../core/project-core.ts";
import { quiet, type Message } from "../../api/message.ts";
import { timeOf } from "../../api/snowflake.ts";
import type { Outbox } from "../../outbox/outbox.ts";
import { resultText } from "../../render/prompt-result.ts";
import { renderTargetPicker } from "../../render/target-picker.ts";
import type { Objects } from "../objects.ts";
import { KEYWORDS } from "./keywords.ts";
import { isAside, promptContentOf } from "./meaning.ts";
import {
  isWithheld,
  recordingIn,
  type Delivery,
  type InboundMessage,
  type InboundResult,
} from "./message.ts";

const NO_INTENT =
  "I cannot read typed messages. In Discord's developer portal, turn on **Bot → Message Content Intent**. Until then, use `/ask` or the Reply button.";
const NO_ROLES = "A message was not sent: Discord did not give its author's roles.";
const NO_TEXT = "-# Not sent to the agent: that message has no text and no file.";
const NOT_OWNER = "Nothing was done: only an owner may do that.";
/** After a polled message, the next poll comes within this time. */
const POLL_LAG_MS = 6 * SECOND_MS;

/** Acts on what people type in a project's channel and threads. A repeated message changes nothing. */
export class TypedMessages {
  constructor(
    private readonly core: ProjectCore,
    private readonly outbox: Outbox,
    private readonly directory: Objects["directory"],
  ) {}

  async take(...[page, changed, explained]: Delivery): Promise<InboundResult> {
    const result = { active: false, explained };
    if (changed.length > 0) this.core.typedPrompts.noteChanged(changed);
    for (const inbound of page) {
      const answer = await this.act(inbound, result);
      if (answer) this.answer(inbound.message.id, quiet(answer), inbound.thread);
    }
    return result;
  }

  /** Gives the answer to post, if the message needs one. */
  private async act(inbound: InboundMessage, result: InboundResult): Promise<string | undefined> {
    const { message, thread, roles, names } = inbound;
    if (!roles) return NO_ROLES;
    const by = { source: message.id, user: message.author.id, roles };
    const content = promptContentOf(message, names);
    const aside = isAside(message, names);
    // A stop does no harm, and may well be a reply to the prompt that it is about.
    const keywords = aside ? [KEYWORDS.stop] : Object.values(KEYWORDS);
    const keyword = keywords.find(({ pattern }) => pattern.test(content.text));
    const { policy } = this.core;
    if (!policy.permits(by, keyword?.need ?? "prompt")) {
      // A message cannot be answered in private, so someone who may not prompt is told nothing.
      return policy.permits(by, "prompt") ? NOT_OWNER : undefined;
    }
    result.active = true;

    if (isWithheld(message)) {
      const { explained } = result;
      result.explained = true;
      return explained ? undefined : NO_INTENT;
    }
    if (keyword) return keyword.run(this.core, { by, text: content.text, thread });
    const recording = recordingIn(message);
    if (recording) {
      // Even as an aside it is transcribed, since nothing runs before Send.
      const to = message.referenced_message?.id;
      const files = content.files.filter(({ url }) => url !== recording.url);
      const reply = to === undefined ? undefined : { to, quoted: content.quoted, files };
      const taken = this.core.voiceNotes.take(by, recording, reply, thread);
      return taken.kind === "taken" ? undefined : resultText(taken);
    }
    if (isBlank(content)) return aside ? undefined : NO_TEXT;
    const prompt = { ...content, source: by.source, by: by.user, roles, typed: true };
    return thread === undefined ? this.offer(prompt) : this.send(thread, prompt, inbound, aside);
  }

  /** What was taken has a receipt, and needs no other answer. */
  private async send(
    thread: string,
    prompt: Prompt,
    { message, current, polled }: InboundMessage,
    aside: boolean,
  ): Promise<string | undefined> {
    // Discord may show a card before the relay hears that it does.
    await this.outbox.cardWrites.get(thread);
    const [at, replyTo] = [timeOf(message.id), message.referenced_message?.id];
    const typing = { at, aside, replyTo, current, lagMs: polled ? POLL_LAG_MS : 0 };
    const result = this.core.typedPrompts.take({ thread }, prompt, typing);
    return result.kind === "taken" ? undefined : resultText(result);
  }

  /** In the channel itself, a message is offered as the start of a conversation. */
  private async offer(prompt: Prompt): Promise<undefined> {
    const draft = await this.directory.saveDraft(prompt, timeOf(prompt.source));
    this.answer(draft, renderTargetPicker(draft, withAgent(this.core.targets.list(), undefined)));
  }

  /** Answers a message once: in its thread if that is a conversation's, or else in the channel. */
  private answer(source: string, message: Message, thread?: string): void {
    const { outbox } = this;
    const key = answerKey(source);
    if (outbox.has(key)) return;
    this.core.transact(() => {
      const conversation = thread && outbox.threadAt(thread);
      if (conversation) return outbox.put(key, conversation, message);
      outbox.putNotice(key, { ...message, text: (thread ? `<#${thread}>: ` : "") + message.text });
    });
  }
}
