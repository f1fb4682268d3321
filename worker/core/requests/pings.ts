import { MINUTE_MS } from "../../../protocol/limits.ts";
import { keyOf, newId } from "../../ids.ts";
import type { Bridges } from "../machines/bridges.ts";
import type { Policy } from "../policy/policy.ts";
import type { CardLink, PingReason, Publisher } from "../views.ts";
import {
  decisionOf,
  awaitsPerson,
  blocks,
  isReminderDue,
  subjectOf,
  type StoredRequest,
} from "./state.ts";

/** A phone gets no push while Discord's desktop client is active, up to 10 minutes after its last use. */
const REMIND_MS = 10 * MINUTE_MS;
/** For this long after answering, a person is taken to be watching the card. */
const WATCHING_MS = MINUTE_MS;
/** The card itself pings for its first revision. */
const FIRST_REVISION = 1;

/** Tells people of a card that needs them after it was posted, when an edit would notify nobody. */
export class Pings {
  constructor(
    private readonly publisher: Publisher,
    private readonly policy: Policy,
    private readonly bridges: Bridges,
  ) {}

  /** Called after a change of state that no person made. */
  moved(from: StoredRequest, to: StoredRequest): void {
    const reason = reasonFor(from, to);
    const ping = reason ? this.peopleFor(from, to) : [];
    // A card that is still queued pings people itself, once it is posted.
    if (!reason || ping.length === 0 || !this.publisher.mayBeShown(to.id)) return;
    const view = { kind: "card_ping", reason, card: this.linkTo(to), ping } as const;
    this.publisher.publish(pingKey(to), view, to.inChannel ? undefined : to.conversation);
  }

  /** Whether the request's ping is still queued, so that nobody knows of its state yet. */
  isQueued(request: StoredRequest): boolean {
    return this.publisher.has(pingKey(request)) && !this.publisher.mayBeShown(pingKey(request));
  }

  /** The request is leaving this state, so a ping for it that is still queued must not go. */
  retract(request: StoredRequest): void {
    const { state, revision } = request;
    const pinged =
      state.name === "unconfirmed" || (state.name === "open" && revision > FIRST_REVISION);
    if (pinged) this.publisher.retract(pingKey(request));
  }

  /** Starts the wait for a reminder, or ends it once no person is needed. */
  schedule(request: StoredRequest): StoredRequest {
    const reminder = request.reminder ?? Date.now() + REMIND_MS;
    return { ...request, reminder: awaitsPerson(request) ? reminder : undefined };
  }

  /**
   * Publishes one reminder for all the waiting requests, and gives those that must be stored again.
   * If a card has not been posted yet, its reminder is put off until it has.
   */
  remind(live: StoredRequest[]): StoredRequest[] {
    const now = Date.now();
    const fresh = ({ reminder }: StoredRequest): boolean => reminder !== "sent";
    const isPosted = ({ id }: StoredRequest): boolean => this.publisher.linkTo(id) !== undefined;
    const waiting = live.filter((request) => awaitsPerson(request) && now < request.expiresAt);
    const posted = waiting.filter(isPosted);
    const unposted = waiting.filter((request) => isReminderDue(request) && !isPosted(request));
    const postponed = unposted.map((request) => ({ ...request, reminder: undefined }));
    if (!posted.some(isReminderDue)) return postponed;

    // Cards that have had no reminder go first, in case the list does not fit one message.
    const cards = posted
      .toSorted((a, b) => Number(fresh(b)) - Number(fresh(a)))
      .map((request) => ({
        ...this.linkTo(request),
        online: this.bridges.route(request.machine, request.report.ref) !== undefined,
      }));
    this.publisher.publish(newId(), { kind: "reminder", cards, ping: this.policy.approvers() });
    return [
      ...postponed,
      ...posted.filter(fresh).map((request): StoredRequest => ({ ...request, reminder: "sent" })),
    ];
  }

  private peopleFor(from: StoredRequest, to: StoredRequest): string[] {
    if (to.state.name === "open" && blocks(to.report)) return this.policy.approvers();
    const decision = decisionOf(from.state);
    if (!decision) return [];
    if (decision.by.kind !== "person") return awaitsPerson(to) ? this.policy.approvers() : [];
    const watching = Date.now() - decision.at < WATCHING_MS;
    return watching && to.state.name !== "open" ? [] : [decision.by.user];
  }

  private linkTo({ id, report }: StoredRequest): CardLink {
    return { subject: subjectOf(report.ask), url: this.publisher.linkTo(id) };
  }
}

function reasonFor(
  from: StoredRequest,
  { state, revision }: StoredRequest,
): PingReason | undefined {
  if (state.name === "open") return revision > FIRST_REVISION ? "open" : undefined;
  if (state.name === from.state.name) return undefined;
  if (state.name === "unconfirmed") return state.watching ? "unconfirmed" : undefined;
  return state.name === "failed" ? "failed" : undefined;
}

function pingKey({ id, revision, state }: StoredRequest): string {
  return keyOf(id, "ping", String(revision), state.name);
}
