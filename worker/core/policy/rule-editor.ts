import type { AuditStore } from "../audit/store.ts";
import type { Conversations } from "../conversations/conversations.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Requests } from "../requests/requests.ts";
import type { Actor, Requester } from "./access.ts";
import type { Rights } from "./rights.ts";
import type { RuleStore, SavedRule } from "./rule-store.ts";
import { idOf, patternOf, samePattern, type Rule } from "./rule.ts";

type AddResult = { kind: "repeated" | "exists" | "full" } | { kind: "saved"; replaced: Rule[] };

export interface ListedRule extends SavedRule {
  /** For a conversation's rule. `here` means that the list was asked for in its thread. */
  conversation?: { title: string; here: boolean };
}

/** A stretch of the list. The Worker has too little CPU to take in thousands of rules. */
export interface RuleList {
  total: number;
  /** The place of the first of `rules` in the whole list. */
  first: number;
  rules: ListedRule[];
}

/** Lists, saves and removes rules. Each change is audited. */
export class RuleEditor extends Feature {
  constructor(
    shared: Shared,
    private readonly store: RuleStore,
    private readonly audit: AuditStore,
    private readonly rights: Rights,
    private readonly conversations: Conversations,
    private readonly requests: Requests,
  ) {
    super(shared);
  }

  /** Up to `reach` rules on each side of the place `around`. */
  list(around: number, reach: number, thread?: string): RuleList {
    return this.transact(() => {
      this.removeUnauthorized();
      this.countUses();
      const here = thread === undefined ? undefined : this.conversations.at({ thread })?.id;
      const all = this.store.all().sort((a, b) => rankOf(a.rule, here) - rankOf(b.rule, here));
      const first = Math.max(0, Math.min(around, all.length) - reach);
      const rules = all.slice(first, around + reach).map((saved): ListedRule => {
        const { conversation } = saved.rule;
        if (conversation === undefined) return saved;
        const title = this.conversations.at({ conversation })?.title ?? "";
        return { ...saved, conversation: { title, here: conversation === here } };
      });
      return { total: all.length, first, rules };
    });
  }

  /** `typed` is in lower case. */
  search(typed: string, most: number): SavedRule[] {
    const textOf = (rule: Rule): string =>
      `${rule.effect} ${rule.on}: ${patternOf(rule)} ${rule.folder ?? ""}`.toLowerCase();
    return this.store
      .all()
      .filter(({ rule }) => textOf(rule).includes(typed))
      .slice(0, most);
  }

  /** A typed rule. It takes the place of all with its pattern, in single folders too. */
  add(by: Requester, rule: Rule): AddResult {
    return this.transact(() => {
      if (!this.project.claimInteraction(by.source)) return { kind: "repeated" };
      const replaced = this.store
        .all()
        .flatMap((it) => (samePattern(rule, it.rule) ? it.rule : []));
      if (replaced.some((old) => meansTheSame(rule, old))) return { kind: "exists" };
      const makesRoom = replaced.some(({ conversation }) => conversation === undefined);
      if (!makesRoom && !this.store.hasRoom(1)) return { kind: "full" };
      this.delete(by.user, replaced);
      this.save(by, [rule]);
      this.requests.reconsider();
      return { kind: "saved", replaced };
    });
  }

  /** Removes the rules that have one of `names` as their id or their pattern, and gives them. */
  remove({ source, user }: Requester, names: string[]): Rule[] | "repeated" {
    return this.transact(() => {
      if (!this.project.claimInteraction(source)) return "repeated";
      const named = this.store
        .all()
        .filter(({ id, rule }) => names.includes(id) || names.includes(patternOf(rule)))
        .map(({ rule }) => rule);
      this.delete(user, named);
      if (named.length > 0) this.requests.reconsider();
      return named;
    });
  }

  /** The caller checks for room first, and has the open requests reconsidered afterwards. */
  save(by: Actor, rules: Rule[]): void {
    for (const rule of rules) {
      this.store.save(rule, by);
      this.audit.add({ type: "rule", user: by.user, added: true, rule });
    }
  }

  /** Removes the conversations' rules whose savers may no longer approve. */
  removeUnauthorized(): void {
    for (const { rule, savedBy } of this.store.ofConversations()) {
      if (!savedBy || this.rights.stillHas(savedBy, "approve")) continue;
      this.delete(savedBy.user, [rule], true);
    }
  }

  /** Counts the uses in the audit's oldest entries, before those are removed. */
  runDue(): void {
    if (this.audit.expiresUncounted()) this.countUses();
  }

  private delete(user: string, rules: Rule[], accessEnded?: true): void {
    // Otherwise a rule that is saved again would inherit the uses that were still to be counted.
    if (rules.length > 0) this.countUses();
    for (const rule of rules) {
      this.store.remove(rule);
      this.audit.add({ type: "rule", user, added: false, rule, accessEnded });
    }
  }

  private countUses(): void {
    for (const { rule, uses } of this.audit.takeRuleUses()) this.store.addUses(rule, uses);
  }
}

/** A `*` that 0.1.0 saved covers every option, so typing its pattern again is a change. */
function meansTheSame(rule: Rule, old: Rule): boolean {
  const alike = old.effect === rule.effect && old.checksOptions === rule.checksOptions;
  return alike && idOf(old) === idOf(rule);
}

/** Deny, ask, this conversation's, the project's, and last the other conversations'. */
function rankOf({ effect, conversation }: Rule, here: string | undefined): number {
  if (effect !== "allow") return effect === "deny" ? 0 : 1;
  if (conversation === undefined) return 3;
  return conversation === here ? 2 : 4;
}
