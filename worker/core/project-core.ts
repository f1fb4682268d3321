import type { Database, Transact } from "../database.ts";
import type { Settings } from "../settings.ts";
import { Audit } from "./audit/audit.ts";
import { AuditStore } from "./audit/store.ts";
import { Actions } from "./changes/actions.ts";
import { Diffs } from "./changes/diffs.ts";
import { ActionStore } from "./changes/store.ts";
import { ActionTracker } from "./changes/tracker.ts";
import { Prompts } from "./commands/prompts.ts";
import { CommandQueue } from "./commands/queue.ts";
import { CommandStore } from "./commands/store.ts";
import { TypedPrompts } from "./commands/typed-prompts.ts";
import { Conversations } from "./conversations/conversations.ts";
import { DiffLinks } from "./conversations/diff-links.ts";
import { ConversationFiles } from "./conversations/files.ts";
import { Handovers } from "./conversations/handovers.ts";
import { ConversationStore } from "./conversations/store.ts";
import { ThreadWriter } from "./conversations/thread-writer.ts";
import { Bridges, type Socket } from "./machines/bridges.ts";
import { FrameHandler, type Locate } from "./machines/frame-handler.ts";
import { Machines } from "./machines/machines.ts";
import { Offers } from "./machines/offers.ts";
import { Queries } from "./machines/queries.ts";
import { Targets } from "./machines/targets.ts";
import { Allowances } from "./policy/allowances.ts";
import { AutoTurns } from "./policy/auto-turns.ts";
import { PolicyEditor } from "./policy/editor.ts";
import { narrowRulesFromCards } from "./policy/narrow-rules.ts";
import { Policy } from "./policy/policy.ts";
import { Rights, type RoleLookups } from "./policy/rights.ts";
import { RuleEditor } from "./policy/rule-editor.ts";
import { RuleStore } from "./policy/rule-store.ts";
import { PolicyStore } from "./policy/store.ts";
import { Admission, type OtherProjects } from "./project/admission.ts";
import { CleanupSchedule } from "./project/history.ts";
import { Removal } from "./project/removal.ts";
import type { ProjectStore } from "./project/store.ts";
import { Budget } from "./quota/budget.ts";
import { Throttle } from "./quota/throttle.ts";
import { Pings } from "./requests/pings.ts";
import { Requests } from "./requests/requests.ts";
import { RequestStore } from "./requests/store.ts";
import type { Publisher } from "./views.ts";
import { VoiceNoteStore } from "./voice/store.ts";
import { VoiceNotes, type Transcribe } from "./voice/voice-notes.ts";

/** What the core needs from its host, and from `discord/`. */
export interface CoreHost {
  db: Database;
  project: ProjectStore;
  settings: Pick<Settings, "OWNER_IDS" | "DAILY_QUOTA">;
  sockets: (machine?: string) => Socket[];
  others: OtherProjects;
  publisher: Publisher;
  roleLookups: RoleLookups;
  locate: Locate;
  transcribe?: Transcribe;
  onCommit: () => void;
}

/** The features that the Worker can call. A method that changes anything runs one transaction. */
export interface CoreServices {
  store: Pick<ProjectStore, "find">;
  requests: Pick<Requests, "click">;
  prompts: Prompts;
  voiceNotes: VoiceNotes;
  typedPrompts: Pick<TypedPrompts, "answerCard">;
  actions: Actions;
  diffs: Diffs;
  files: ConversationFiles;
  handovers: Handovers;
  offers: Offers;
  queries: Pick<Queries, "models" | "controls">;
  conversations: Pick<Conversations, "setPresence" | "choose" | "usage">;
  diffLinks: Pick<DiffLinks, "create" | "openAsJson" | "removeExpired">;
  targets: Pick<Targets, "list">;
  policyEditor: PolicyEditor;
  rules: Pick<RuleEditor, "list" | "search" | "add" | "remove">;
  allowances: Allowances;
  autoTurns: Pick<AutoTurns, "count">;
  policyStore: Pick<PolicyStore, "grants">;
  policy: Pick<Policy, "permits" | "auto">;
  bridges: Pick<Bridges, "summaries">;
  machines: Pick<Machines, "revoke" | "reroute">;
  admission: Admission;
  removal: Removal;
}

/** Also what only the project's own object uses. */
export interface ProjectCore extends CoreServices {
  /** Those features alone, so that no call from outside the object can reach the rest. */
  services: CoreServices;
  store: ProjectStore;
  requests: Requests;
  typedPrompts: TypedPrompts;
  frames: FrameHandler;
  bridges: Bridges;
  budget: Budget;
  throttle: Throttle;
  requestStore: RequestStore;
  commandStore: CommandStore;
  conversationStore: ConversationStore;
  actionStore: ActionStore;
  auditStore: AuditStore;
  transact: Transact;
  /** Takes the result of a role look-up: null for someone who has left the server. */
  onRoles(user: string, roles: string[] | null): void;
  runDue(): void;
  /** When `runDue` next has work, or Infinity. */
  nextDue(): number;
}

/** Wires one project's features. Their state is all in rows, so an eviction loses nothing. */
export function createCore(host: CoreHost): ProjectCore {
  const { db, project, publisher, others } = host;
  const requestStore = new RequestStore(db);
  const conversationStore = new ConversationStore(db);
  const commandStore = new CommandStore(db);
  const actionStore = new ActionStore(db);
  const policyStore = new PolicyStore(db);
  const ruleStore = new RuleStore(db);
  const auditStore = new AuditStore(db);
  const cleanups = new CleanupSchedule(db);
  if (db.openedAt === 1) {
    db.transaction(() => {
      narrowRulesFromCards(ruleStore, auditStore, requestStore);
      ruleStore.fillKeys();
    });
  }

  const bridges = new Bridges(host.sockets);
  const shared = { project, transact, bridges, publisher };
  const targets = new Targets(db, project, bridges);
  const budget = new Budget(db, host.settings.DAILY_QUOTA);
  const policy = new Policy(policyStore, ruleStore, commandStore, host.settings.OWNER_IDS);
  const rights = new Rights(policy, host.roleLookups);
  const conversations = new Conversations(shared, conversationStore, requestStore, targets);
  const commands = new CommandQueue(
    shared,
    commandStore,
    actionStore,
    requestStore,
    conversations,
    rights,
  );
  const threads = new ThreadWriter(shared, conversationStore, conversations, commands);
  const audit = new Audit(auditStore, conversations, publisher);
  const queries = new Queries(conversations, targets, bridges);
  const diffLinks = new DiffLinks(db, conversations, queries, rights, transact);
  const tracker = new ActionTracker(
    actionStore,
    auditStore,
    conversations,
    targets,
    rights,
    bridges,
  );
  const pings = new Pings(publisher, policy, bridges);
  const autoTurns = new AutoTurns(conversationStore, conversations, auditStore);
  const requests = new Requests(
    shared,
    requestStore,
    conversations,
    commands,
    policy,
    rights,
    autoTurns,
    audit,
    pings,
  );
  const typedPrompts = new TypedPrompts(
    shared,
    commandStore,
    commands,
    conversations,
    requestStore,
    requests,
    rights,
  );
  const machines = new Machines(shared, targets, requests, commands, tracker, threads, queries);
  const throttle = new Throttle(shared, budget, requests);
  const rules = new RuleEditor(shared, ruleStore, auditStore, rights, conversations, requests);
  const policyEditor = new PolicyEditor(
    shared,
    policyStore,
    auditStore,
    policy,
    requests,
    rules,
    autoTurns,
    commands,
  );
  const removal = new Removal(shared, db, others);
  let inTransaction = false;

  /** Frames leave, and the outbox drains, only after the commit. */
  function transact<T>(change: () => T): T {
    if (inTransaction) return change();
    inTransaction = true;
    try {
      const result = db.transaction(() => {
        const changed = change();
        // After the change, so that work which it has cancelled is not handed to another bridge.
        for (const machine of bridges.dropSilent()) machines.reroute(machine);
        conversations.flush((conversation) => {
          if (!conversation.quiet) requests.showHidden(conversation.id);
          commands.advance(conversation);
        });
        return changed;
      });
      bridges.flush();
      host.onCommit();
      return result;
    } finally {
      inTransaction = false;
      for (const scoped of [bridges, conversations, rights]) scoped.reset();
    }
  }

  const prompts = new Prompts(
    shared,
    commandStore,
    targets,
    conversations,
    commands,
    requests,
    rights,
    throttle,
  );
  const services = {
    store: project,
    requests,
    offers: new Offers(bridges, queries),
    prompts,
    typedPrompts,
    actions: new Actions(shared, actionStore, tracker, conversations, commands, queries, rights),
    handovers: new Handovers(shared, targets, conversations, commands, queries),
    voiceNotes: new VoiceNotes(
      shared,
      new VoiceNoteStore(db),
      conversations,
      targets,
      queries,
      prompts,
      typedPrompts,
      host.transcribe,
    ),
    diffs: new Diffs(conversations, queries),
    files: new ConversationFiles(conversations, bridges, queries),
    queries,
    conversations,
    diffLinks,
    targets,
    policyEditor,
    rules,
    allowances: new Allowances(requests, ruleStore, rules, autoTurns, transact),
    autoTurns,
    policyStore,
    policy,
    bridges,
    machines,
    admission: new Admission(shared, ruleStore, targets, requests, machines, others),
    removal,
  } satisfies CoreServices;
  return {
    ...services,
    services,
    frames: new FrameHandler(
      shared,
      targets,
      machines,
      requests,
      commands,
      tracker,
      threads,
      queries,
      policy,
      budget,
      throttle,
      host.locate,
    ),
    budget,
    throttle,
    requestStore,
    commandStore,
    conversationStore,
    actionStore,
    auditStore,
    transact,
    onRoles: (user, roles) =>
      transact(() => {
        rights.noteLookup(user, roles);
        if (!rights.stillHas({ user, roles: roles ?? [] }, "approve")) rules.removeUnauthorized();
        for (const waiting of [requests, commands, tracker, diffLinks]) waiting.recheck(user);
      }),
    runDue: () =>
      transact(() => {
        for (const timed of [policyEditor, rules, requests, commands, tracker, threads])
          timed.runDue();
        auditStore.removeExpired();
        cleanups.runDue(Date.now(), () => {
          for (const store of [requestStore, commandStore]) store.removeExpired(Date.now());
          publisher.removeExpired();
        });
      }),
    nextDue() {
      const stores = [requestStore, conversationStore, commandStore, actionStore, policyStore];
      return Math.min(
        ...[...stores, auditStore, cleanups, bridges, removal].map((it) => it.nextDue()),
      );
    },
  };
}
