import type { Ask, Meaning } from "../../protocol/request.ts";
import { HIDDEN, visible } from "../../protocol/text.ts";
import type { Request, State } from "../project/state.ts";
import { encodePress, type Press } from "./custom-id.ts";
import {
  code,
  codeBlock,
  codeSpan,
  count,
  fit,
  inBlock,
  inLine,
  mention,
  relativeTime,
} from "./markdown.ts";
import { STYLE, type Button, type Message } from "./message.ts";
import { LABEL, stateLine } from "./state-line.ts";

const HEADLINE: Record<Ask["action"], string> = {
  command: "Run this command?",
  read: "Read this path?",
  write: "Write to this path?",
  file: "Access this path?",
  url: "Open this URL?",
  tool: "Use this tool?",
  input: "Send this to a running command?",
  other: "Allow this?",
};

/** In the order that they are drawn. */
const BUTTON_STYLE: [Meaning, Button["style"]][] = [
  ["allow_once", STYLE.success],
  ["allow_longer", STYLE.primary],
  ["deny", STYLE.danger],
];

/**
 * The room for the subject and its fields together. The rest of Discord's 2,000 characters is
 * kept for the headline, ten mentions, the warnings and the longest state line, so that what a
 * card shows of a request never changes with its state.
 */
const BODY_CHARS = 1150;
const LONG_BLANK = /[ \t]{80}|\n(?:[ \t]*\n){8}/;

interface Field {
  label: string;
  text: string;
  shown: string;
  leftOut: number;
}

export function renderCard(request: Request, project: string, owners: string[]): Message {
  const { state, report } = request;
  const open = state.name === "open";
  const ping = open ? owners : [];
  const top = [`**${headline(report.ask)}**`, ...ping.map(mention)].join(" ");
  const { lines, file } = body(request);
  const refused = "⚠️ Discord refused to show this request, so it must be read at the desk.";
  return {
    text: paragraph([top, ...lines, stateLine(state)]),
    fallback: paragraph([top, refused, stateLine(withoutText(state))]),
    footer: open ? `Expires ${relativeTime(request.expiresAt)}` : undefined,
    ping,
    buttons: buttons(request, project),
    file,
  };
}

export function renderHeader({ report, machine }: Request): Message {
  const title = report.title.trim() === "" ? "New conversation" : code(report.title, 200);
  return {
    text: `💬 **${title}**\n${code(report.agentName)} on ${code(machine.name)}`,
    fallback: "💬 **New conversation**",
    ping: [],
    buttons: [],
  };
}

function headline({ kind, action }: Ask): string {
  return kind === "desk"
    ? "The agent waits on something to be answered at the desk."
    : HEADLINE[action];
}

function body({ report, machine }: Request): { lines: string[]; file: Message["file"] } {
  const { ask } = report;
  const field = (label: string, text: string, room: number, lead: string): Field => {
    const fitted = fit(text, room, inLine);
    return { label, text, leftOut: fitted.leftOut, shown: text && lead + codeSpan(fitted) };
  };
  const fields = [
    field("Note", ask.note ?? "", 160, "\nℹ️ "),
    field("Folder", ask.folder, 160, "\n📁 "),
    field("Agent", report.agentName, 64, "\n-# "),
    field("Machine", machine.name, 64, " on "),
    field("Branch", report.branch ?? "", 64, " · branch "),
  ].filter(({ text }) => text !== "");
  const place = fields
    .map(({ shown }) => shown)
    .join("")
    .trimStart();

  const subject = fit(ask.subject, BODY_CHARS - place.length, inBlock);
  const leftOut = fields.reduce((sum, each) => sum + each.leftOut, subject.leftOut);
  const whole = `${ask.subject}\n\n${fields.map(({ label, text }) => `${label}: ${text}\n`).join("")}`;
  const hidden = whole.match(HIDDEN)?.length ?? 0;

  const language = ask.action === "command" ? "sh" : "text";
  const cut = `✂️ **${count(leftOut, "character")} left out. Read all of it in the attached file.**`;
  const shown =
    subject.leftOut > 0
      ? [codeBlock(language, subject.start), cut, codeBlock(language, subject.end)]
      : [codeBlock(language, subject.start + subject.end), leftOut > 0 ? cut : ""];
  return {
    lines: [
      ...(ask.subject === "" ? ["*The details are unavailable.*", leftOut > 0 ? cut : ""] : shown),
      hidden > 0 ? `⚠️ **${count(hidden, "hidden character")}**, shown as \`\\u{…}\` escapes.` : "",
      LONG_BLANK.test(ask.subject) ? "⚠️ **Long blank stretch:** read to the end." : "",
      place,
    ],
    file: leftOut > 0 ? { name: "request.txt", text: visible(whole) } : undefined,
  };
}

function buttons({ id, revision, state, report }: Request, project: string): Button[] {
  const press = (verb: Press["verb"], choice: string): string =>
    encodePress({ verb, project, request: id, revision, choice });
  if (state.name === "decided" && state.delivery === "held") {
    return [{ label: "Cancel", style: STYLE.secondary, customId: press("cancel", "") }];
  }
  if (state.name !== "open" || report.ask.kind !== "permission") return [];
  return BUTTON_STYLE.flatMap(([meaning, style]) => {
    const choice = report.ask.choices.find((offered) => offered.meaning === meaning);
    if (!choice) return [];
    const drawn = [{ label: LABEL[meaning], style, customId: press("choose", choice.id) }];
    if (meaning === "deny" && choice.takesReason) {
      const customId = press("explain", choice.id);
      drawn.push({ label: "Deny with reason", style: STYLE.secondary, customId });
    }
    return drawn;
  });
}

/** The agent's words, or a person's, may be what Discord refused. */
function withoutText(state: State): State {
  const bare = "detail" in state ? { ...state, detail: undefined } : state;
  return bare.name === "applied"
    ? { ...bare, decision: { ...bare.decision, reason: undefined } }
    : bare;
}

function paragraph(lines: string[]): string {
  return lines.filter((line) => line !== "").join("\n");
}
