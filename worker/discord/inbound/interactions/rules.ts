// `/rules`, with the page buttons and the menu of its list.
import { LIMITS } from "../../../../protocol/limits.ts";
import { tail, visible } from "../../../../protocol/text.ts";
import { risksIn } from "../../../core/policy/evaluate.ts";
import { parseRule, patternOf, Rule } from "../../../core/policy/rule.ts";
import type { Menu } from "../../api/message.ts";
import { count, lines, plain } from "../../render/markdown.ts";
import { listedRuleLine, risksText, ruleLine, rulesText } from "../../render/policy.ts";
import type { RemoteProject } from "../objects.ts";
import { inProject, oneOf, OPTION, textOption, type SlashCommand } from "./handler.ts";
import type { Interaction } from "./interaction.ts";
import { askedRow, paged } from "./pages.ts";
import { privately, type InteractionReply, type Suggestion } from "./replies.ts";

export const REPEATED = "That was done already.";
const ORDER =
  "-# Deny comes first, then ask and the seat belt, then allow. Rules see only what the agent asks about.";
const NO_RULES = "No rules yet. Use `/rules add`, or **Always allow** on a card.";
const RULES_ON_PAGE = 15;
/** Discord's limits for a list of suggestions, and for each name in it or in a menu. */
const MAX_SUGGESTIONS = 25;
const NAME_CHARS = 100;

export const RULES_COMMAND: SlashCommand = {
  name: "rules",
  description: "Always allow, ask about or deny something in this project",
  options: [
    {
      type: OPTION.subcommand,
      name: "add",
      description: "Add a rule",
      options: [
        textOption("pattern", "Exact words, or with * at the end: npm test, git log *, src/*", {
          required: true,
        }),
        oneOf("effect", "Allow unless told", ["allow", "ask", "deny"]),
        oneOf("for", "A command unless told", ["command", "read", "write"]),
      ],
    },
    { type: OPTION.subcommand, name: "list", description: "List the rules" },
    {
      type: OPTION.subcommand,
      name: "remove",
      description: "Remove a rule",
      options: [
        textOption("pattern", "The rule's pattern", { required: true, autocomplete: true }),
      ],
    },
  ],
  need: "owner",
  run: inProject((interaction, project) => {
    if (interaction.subcommand === "add") return addRule(interaction, project);
    if (interaction.subcommand === "remove") return removeRule(interaction, project);
    return listRules(interaction, project);
  }),
  suggest: { pattern: suggestRules },
};

async function addRule(
  interaction: Interaction,
  project: RemoteProject,
): Promise<InteractionReply> {
  const effect = Rule.shape.effect.catch("allow").parse(interaction.option("effect"));
  const on = Rule.shape.on.catch("command").parse(interaction.option("for"));
  const rule = parseRule(effect, on, interaction.option("pattern") ?? "");
  if (!rule.ok) return privately(`Nothing was saved. ${rule.problem}`);
  const result = await project.rules.add(interaction.requester, rule.value);
  if (result.kind === "repeated") return privately(REPEATED);
  if (result.kind === "full") {
    return privately(`Nothing was saved: a project has at most ${count(LIMITS.rules, "rule")}.`);
  }
  const replaced = result.kind === "saved" && rulesText(result.replaced);
  const risks = risksText(risksIn(rule.value));
  return privately(
    lines(
      `${result.kind === "saved" ? "Saved" : "That rule exists already"}: ${ruleLine(rule.value)}`,
      replaced && `It replaces: ${replaced}`,
      risks && `⚠️ The seat belt will still ask, because this ${risks}.`,
      ORDER,
    ),
  );
}

async function removeRule(
  interaction: Interaction,
  project: RemoteProject,
): Promise<InteractionReply> {
  const pattern = interaction.option("pattern") ?? "";
  const parsed = parseRule("deny", "command", pattern);
  const names = parsed.ok ? [pattern, patternOf(parsed.value)] : [pattern];
  const removed = await project.rules.remove(interaction.requester, names);
  if (removed === "repeated") return privately(REPEATED);
  if (removed.length > 0) return privately(`Removed: ${rulesText(removed)}`);
  return privately("No rule has that pattern. `/rules list` shows them.");
}

/** Also runs for the list's menu, and then first removes the rules that were picked. */
async function listRules(
  interaction: Interaction,
  project: RemoteProject,
): Promise<InteractionReply> {
  const { requester, values, thread } = interaction;
  const removed = values && (await project.rules.remove(requester, values));
  const news = removed && (removed === "repeated" ? REPEATED : removedLine(removed));
  // If the list has shrunk, the page starts earlier, and its Previous button a page before that.
  const { total, first, rules } = await project.rules.list(
    askedRow(interaction),
    2 * RULES_ON_PAGE,
    thread,
  );
  if (total === 0) return paged(interaction, [lines(news, NO_RULES)], []);

  const between = (from: number, to: number): typeof rules => rules.slice(from - first, to - first);
  const rows = {
    length: total,
    slice: (from: number, to: number) =>
      between(from, to).map((it, at, page) => listedRuleLine(it, page[at - 1])),
  };
  const menu = (from: number, to: number): Menu => ({
    customId: `${interaction.command}/${from}`,
    placeholder: "Remove rules",
    multiple: true,
    options: between(from, to).map(({ id, rule }) => ({
      value: id,
      label: plain(nameOf(rule), NAME_CHARS),
      description: placeOf(rule).trim() || undefined,
    })),
  });
  const head = lines(news, `**${count(total, "rule")}**`, ORDER);
  return paged(interaction, [head], rows, menu, RULES_ON_PAGE);
}

function removedLine([only, ...others]: Rule[]): string {
  if (!only) return "Those rules were gone already.";
  return others.length > 0
    ? `Removed ${count(others.length + 1, "rule")}.`
    : `Removed: ${ruleLine(only, 60)}`;
}

async function suggestRules(interaction: Interaction, typed: string): Promise<Suggestion[]> {
  const found = await (await interaction.project())?.rules.search(typed, MAX_SUGGESTIONS);
  return (found ?? []).map(({ id, rule }) => {
    const place = placeOf(rule);
    return { name: plain(nameOf(rule), NAME_CHARS - place.length) + place, value: id };
  });
}

function nameOf(rule: Rule): string {
  return `${rule.effect} ${rule.on}: ${patternOf(rule)}`;
}

/** The end of the folder always shows, since rules may differ in nothing else. */
function placeOf({ folder, machine, conversation }: Rule): string {
  if (!folder || !machine) return "";
  const lasts = conversation === undefined ? "" : ", one conversation";
  return ` in ${tail(visible(folder), 30)} on ${plain(machine.name, 16)}${lasts}`;
}
