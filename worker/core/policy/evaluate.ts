// The fixed order: a deny rule, then whatever needs a person, then an allow rule, then auto mode.
import * as z from "zod";
import { pathsOf } from "../../../protocol/paths.ts";
import type { RequestContent, MachineFacts, RequestReport } from "../../../protocol/request.ts";
import type { ShellCommand } from "../../../protocol/shell.ts";
import { commandPathsOf, type CommandPaths } from "./command-paths.ts";
import { coverParts } from "./coverage.ts";
import { lookupForCommands, lookupForPaths, type RuleLookup } from "./lookup.ts";
import { Places, type PathSpellings } from "./places.ts";
import { canBeOffered, exactRuleFor, proposeForParts } from "./proposal.ts";
import { reachesUnnamed } from "./reading.ts";
import { risksOf, type Risk } from "./risks.ts";
import { catches, coversPath, patternOf, type Rule } from "./rule.ts";
import { readCommandLine, type CommandLine } from "./shell/command-line.ts";
import { partsOf, type Part } from "./shell/parts.ts";

/** Why no rule and no auto mode may allow a request. */
export const Objection = z.enum(["kind", "unverified", "seat_belt", "masked", "unparsed", "agent"]);
export type Objection = z.infer<typeof Objection>;

export type PolicyResult =
  /** `rules` are those that settled it, each once. */
  | { kind: "deny" | "ask" | "allow"; rules: Rule[] }
  | { kind: "person"; why: Objection }
  /** No rule speaks of it, and nothing in it needs a person. Auto mode may answer. */
  | { kind: "ordinary" };

/** Where a request comes from. A rule for another machine or conversation does not apply to it. */
export type RequestOrigin = Pick<Rule, "machine" | "conversation">;

/** An address, a pattern or a tool's arguments, where a path was expected. */
const NOT_A_PATH = /^\s*(?:[a-z][\w+.-]+:|[{"])|[*?]/i;

/** One report, read once. */
export class RequestAnalysis {
  readonly risks: Risk[];
  private readonly ask: RequestContent;
  private readonly places: Places;
  private readonly line: CommandLine | undefined;
  /** None if no rule could cover the line. */
  private readonly parts: Part[];
  /** The line's commands, as ask and deny rules see them. */
  private readonly commands: ShellCommand[];
  /** What a request other than a command would read or write. */
  private readonly paths: PathSpellings[];
  private readonly commandPaths: CommandPaths | undefined;

  constructor(
    private readonly report: Pick<RequestReport, "ask" | "facts" | "masked" | "unverified">,
    private readonly origin: RequestOrigin = {},
  ) {
    const ask = (this.ask = report.ask);
    const facts = report.facts ?? guessedFacts(ask);
    const readable = ask.kind === "permission" && ask.subject !== "";
    const syntax = ask.windowsShell ? "windows" : facts.platform;
    const places = (this.places = new Places(facts, syntax));
    const folder = places.real(ask.folder, places.workspace);
    const line =
      readable && ask.action === "command" ? readCommandLine(ask.subject, syntax) : undefined;
    this.line = line;
    this.parts = (line && partsOf(line, folder, places)) ?? [];
    // Whatever an allow rule looks past, an ask or deny rule must look past too.
    const unwrapped = this.parts.flatMap(({ forms }) => forms.slice(1).map((it) => it.command));
    this.commands = [...(line?.started ?? []), ...unwrapped];
    this.paths = (line ? [] : pathsOf(ask)).map((path) => ({
      real: places.real(path, folder),
      written: places.written(path, folder),
    }));
    this.commandPaths = line && commandPathsOf(line, this.parts, folder, places);
    this.risks = readable ? risksOf(ask, places, line, this.parts) : [];
  }

  /** Which rules `evaluate` and `proposal` need. They may be given more, in any order. */
  lookup(): RuleLookup {
    const { places, origin, commandPaths } = this;
    return commandPaths
      ? lookupForCommands(this.commands, this.parts, commandPaths, places, origin.conversation)
      : lookupForPaths(this.uses(), this.paths, places, origin.conversation);
  }

  evaluate(given: Rule[]): PolicyResult {
    const { ask, report, line } = this;
    if (ask.kind !== "permission" || ask.action === "other" || ask.subject.trim() === "") {
      return { kind: "person", why: "kind" };
    }
    if (!report.facts || report.unverified) return { kind: "person", why: "unverified" };

    const rules = this.applying(given);
    const denying = rules.find((rule) => rule.effect === "deny" && this.caught(rule) === "yes");
    if (denying) return { kind: "deny", rules: [denying] };
    const asking = rules.find((rule) => rule.effect !== "allow" && this.caught(rule) !== "no");
    if (asking) return { kind: "ask", rules: [asking] };
    if (ask.needsPerson) return { kind: "person", why: "agent" };
    if (this.risks.length > 0) return { kind: "person", why: "seat_belt" };
    if (report.masked) return { kind: "person", why: "masked" };
    const understood = line?.understood ?? !pathsOf(ask).some((path) => NOT_A_PATH.test(path));
    if (!understood) return { kind: "person", why: "unparsed" };

    // A command's words only suggest what it opens, so even a deny rule for a path just asks.
    const guarding = rules.find((rule) => rule.effect !== "allow" && this.mayTouch(rule));
    if (guarding) return { kind: "ask", rules: [guarding] };

    const allows = rules.filter(({ effect }) => effect === "allow");
    const used = line ? coverParts(this.parts, () => allows, this.places) : this.coverPaths(allows);
    return used ? { kind: "allow", rules: [...new Set(used)] } : { kind: "ordinary" };
  }

  /**
   * The rules to save beside the given ones, so that this request is allowed: for good, or for its
   * conversation. None if it is allowed already, or if no rule that a card could show would do.
   */
  proposal(given: Rule[], lasts: "always" | "conversation" = "always"): Rule[] {
    const { machine, conversation } = this.origin;
    if (lasts === "conversation" && conversation === undefined) return [];
    if (this.evaluate(given).kind !== "ordinary") return [];
    const allows = this.applying(given).filter(({ effect }) => effect === "allow");
    const proposed = this.line
      ? (proposeForParts(this.parts, allows, this.places) ?? [])
      : this.proposeForPaths(allows, lasts === "conversation");
    const scope = lasts === "conversation" ? { machine, conversation } : { machine };
    const distinct = new Map(proposed.map((it) => [`${patternOf(it)}\n${it.folder}`, it]));
    const rules = [...distinct.values()].map((rule) => ({ ...rule, ...scope }));
    if (rules.length === 0) return [];
    return canBeOffered(rules) && this.evaluate([...given, ...rules]).kind === "allow" ? rules : [];
  }

  /** Each command or path just as it is written, in its folder: what 0.1.0 saved from this card. */
  exactRules(): Rule[] {
    const rules = this.line
      ? this.parts.flatMap(({ forms }) =>
          forms.slice(0, 1).flatMap((form) => exactRuleFor(form, this.places)),
        )
      : this.paths.flatMap(({ real }) => this.exactRuleForPath(real));
    return rules.map((rule) => ({ ...rule, machine: this.origin.machine }));
  }

  /** The most specific first, so that the rule which gets the credit does not depend on their order. */
  private applying(rules: Rule[]): Rule[] {
    const { machine, conversation } = this.origin;
    const isHere = (rule: Rule): boolean =>
      (rule.machine ?? machine)?.id === machine?.id &&
      (rule.conversation ?? conversation) === conversation;
    const rankOf = (rule: Rule): number =>
      8 * rule.words.join(" ").length +
      4 * Number(!rule.open) +
      2 * Number(rule.conversation === undefined) +
      Number(rule.folder !== undefined);
    return rules
      .filter(isHere)
      .map((rule) => ({ rule, rank: rankOf(rule), pattern: patternOf(rule) }))
      .sort((a, b) => b.rank - a.rank || (a.pattern < b.pattern ? -1 : 1))
      .map(({ rule }) => rule);
  }

  private caught(rule: Rule): ReturnType<typeof catches> {
    if (rule.on === "command") {
      const answers = new Set(this.commands.map((command) => catches(rule, command)));
      return answers.has("yes") ? "yes" : answers.has("maybe") ? "maybe" : "no";
    }
    return this.uses().includes(rule.on) && this.hasPathOf(rule, this.paths) ? "yes" : "no";
  }

  private hasPathOf(rule: Rule, paths: PathSpellings[]): boolean {
    const spellings = paths.flatMap(({ real, written }) => [real, written]);
    return spellings
      .flatMap((path) => this.places.counterparts(path))
      .some((path) => coversPath(rule, path, this.places));
  }

  /** Whether the line names the rule's path, or may come to read it without. */
  private mayTouch(rule: Rule): boolean {
    const { places, commandPaths } = this;
    if (!commandPaths || rule.on === "command") return false;
    if (this.hasPathOf(rule, commandPaths[rule.on])) return true;
    if (rule.on === "write") return false;
    const [pattern = ""] = rule.words;
    const targets = [
      places.written(pattern, places.workspace),
      places.real(pattern, places.workspace),
    ]
      .flatMap((path) => places.counterparts(path))
      .map((path) => ({ path, open: rule.open }));
    return commandPaths.forms.some((form) =>
      targets.some((it) => reachesUnnamed(form, it, places)),
    );
  }

  /** The kinds of path rule that apply. */
  private uses(): Rule["on"][] {
    const { action } = this.ask;
    if (action === "file") return ["read", "write"];
    return action === "read" || action === "write" ? [action] : [];
  }

  /** A rule for each path, or undefined if any has none. */
  private coverPaths(rules: Rule[]): Rule[] | undefined {
    const found = this.paths.flatMap(({ real }) =>
      this.uses().map((on) => this.ruleForPath(rules, on, real)),
    );
    const used = found.filter((rule) => rule !== undefined);
    return used.length > 0 && used.length === found.length ? used : undefined;
  }

  private ruleForPath(rules: Rule[], on: Rule["on"], path: string): Rule | undefined {
    const { places } = this;
    const covers = (rule: Rule): boolean =>
      [path, places.inMainCheckout(path)].some((it) => coversPath(rule, it, places));
    return rules.find(
      (rule) => rule.on === on && places.holdsIn(rule.folder, places.workspace) && covers(rule),
    );
  }

  /** Each path exactly. For one conversation, though, an edit stands for all in the workspace. */
  private proposeForPaths(rules: Rule[], forConversation: boolean): Rule[] {
    return this.paths.flatMap(({ real }) =>
      this.exactRuleForPath(real)
        .filter(({ on }) => !this.ruleForPath(rules, on, real))
        .map((rule) => {
          const isEdit = rule.on === "write" && this.places.inWorkspace(real);
          return forConversation && isEdit ? { ...rule, words: ["./"], open: true } : rule;
        }),
    );
  }

  private exactRuleForPath(path: string): Rule[] {
    const on = this.ask.action;
    if (on !== "read" && on !== "write") return [];
    const { places } = this;
    const words = [places.below(places.workspace, path) || path];
    const folder = places.inMainCheckout(places.workspace);
    return [{ effect: "allow", on, words, open: false, folder }];
  }
}

/** What the seat belt would find in anything that an allow rule for a command covers. */
export function risksIn(rule: Rule): Risk[] {
  if (rule.effect !== "allow" || rule.on !== "command" || rule.readOnly) return [];
  const subject = patternOf({ ...rule, open: false });
  const ask: RequestContent = {
    kind: "permission",
    action: "command",
    subject,
    folder: "/w",
    choices: [],
  };
  // Only the machine knows where its workspace is.
  return new RequestAnalysis({ ask }).risks.filter((risk) => risk !== "outside");
}

/** Good enough for a card's warnings, and never used for an answer. */
function guessedFacts({ folder: workspace }: RequestContent): MachineFacts {
  const platform = /^[a-z]:/i.test(workspace) ? "windows" : "posix";
  return { platform, workspace, home: "/~", state: "/~/.gravity-relay", settings: [], links: [] };
}
