import { LIMITS } from "../../../protocol/limits.ts";
import { keyOf } from "../../ids.ts";
import type { AuditStore } from "../audit/store.ts";
import type { CommandQueue } from "../commands/queue.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Requests } from "../requests/requests.ts";
import type { Grant, Requester } from "./access.ts";
import type { AutoTurns } from "./auto-turns.ts";
import type { Policy } from "./policy.ts";
import type { RuleEditor } from "./rule-editor.ts";
import type { Auto, AutoState, PolicyStore } from "./store.ts";

type GrantResult = { kind: "repeated" } | { kind: "full" } | { kind: "set"; before: Grant[] };
/** `overtaken` means that a later command was handled first, so this one was ignored. */
type AutoResult = AutoState & { overtaken: boolean };

/** Changes access and auto mode. Each change is audited, and applies to open requests at once. */
export class PolicyEditor extends Feature {
  constructor(
    shared: Shared,
    private readonly store: PolicyStore,
    private readonly audit: AuditStore,
    private readonly policy: Policy,
    private readonly requests: Requests,
    private readonly rules: RuleEditor,
    private readonly autoTurns: AutoTurns,
    private readonly commands: CommandQueue,
  ) {
    super(shared);
  }

  /** Taking a right away also ends the rules, prompts and decisions that still depend on it. */
  setGrant({ source, user }: Requester, grant: Grant): GrantResult {
    return this.transact(() => {
      if (!this.project.claimInteraction(source)) return { kind: "repeated" };
      const before = this.store.grants();
      const known = before.some(({ id }) => id === grant.id);
      const given = grant.approve || grant.prompt;
      if (!known && given && before.length >= LIMITS.grants) return { kind: "full" };
      if (known || given) {
        this.store.saveGrant(grant);
        this.audit.add({ type: "access", user, grant });
        this.publisher.setViewer(grant);
        this.rules.removeUnauthorized();
        for (const waiting of [this.commands, this.requests]) waiting.reconsider();
      }
      return { kind: "set", before };
    });
  }

  /** The machine has done the enabling, so this only puts it on record. */
  recordEnabled({ user }: Requester, machine: string, folder: string): void {
    this.transact(() => this.audit.add({ type: "folder", user, machine, folder }));
  }

  /** `forMs` is null for "until turned off". Turning it off also ends it in single turns. */
  setAuto({ source, user }: Requester, on: boolean, forMs: number | null): AutoResult {
    return this.transact(() => {
      const [given, latest] = [BigInt(source), BigInt(this.store.auto().stamp)];
      const until = on && forMs !== null ? Date.now() + forMs : undefined;
      if (given > latest && !on) this.autoTurns.end(user);
      if (given > latest) this.saveAuto({ on, until, stamp: source }, user);
      return { ...this.policy.auto(), overtaken: given < latest };
    });
  }

  /** Ends auto mode once its time is up. */
  runDue(): void {
    const { on, stamp } = this.store.auto();
    if (!on || this.policy.auto().on) return;
    this.saveAuto({ on: false, stamp });
    this.publisher.publish(keyOf("auto", stamp), { kind: "auto_ended" });
  }

  /** Only the relay stores auto mode. Bridges are told for display. */
  private saveAuto(auto: Auto, user?: string): void {
    this.store.saveAuto(auto);
    this.audit.add({ type: "auto", user, on: auto.on, until: auto.until });
    const greeted = this.bridges.online().filter(({ peer }) => peer.bridge !== undefined);
    for (const socket of greeted)
      this.bridges.send(socket, { type: "auto", ...this.policy.auto() });
    this.requests.reconsider();
  }
}
