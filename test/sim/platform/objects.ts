// Hosts Durable Objects: storage, alarms, hibernating sockets, calls, and eviction.
import { between, clock, Process, type Event } from "./clock.ts";
import type { ServerEnd } from "./link.ts";
import { Sqlite } from "./sqlite.ts";

type Methods = Record<string, (...args: unknown[]) => unknown>;
type Class = new (ctx: never, env: never) => object;

export class Host {
  readonly sql = new Sqlite();
  readonly sockets = new Map<ServerEnd, string[]>();
  alarmAt: number | null = null;
  heartbeat: string[] = [];
  private process = new Process();
  private instance: Methods | undefined;
  private alarmEvent: Event | undefined;
  private alarmRunning = false;
  private readonly unanswered = new Set<(error: Error) => void>();

  constructor(
    private readonly Class: Class,
    private readonly env: object,
  ) {}

  /** Calls a method from any process. An eviction fails the calls that are under way. */
  call(method: string, ...args: unknown[]) {
    const run = (resolve: (value: unknown) => void, reject: (error: Error) => void) => {
      this.unanswered.add(reject);
      const work = () => (this.instance ??= this.build())[method]!(...args);
      void clock
        .call(0, this.process, work)
        .then(resolve, reject)
        .finally(() => this.unanswered.delete(reject));
    };
    return clock.call(between(0, 3), clock.outside, () => new Promise(run));
  }

  /** A socket's event, in the order that they arrive. */
  dispatch(method: string, ...args: unknown[]) {
    clock.current = this.process;
    void (this.instance ??= this.build())[method]!(...args);
  }

  /** Loses everything in memory. Only hibernation keeps the sockets, and it loses no frame. */
  evict(hibernation: boolean) {
    this.process.kill();
    [this.process, this.instance] = [new Process(), undefined];
    for (const reject of this.unanswered) reject(new Error("The object was reset"));
    this.unanswered.clear();
    if (!hibernation) for (const socket of this.sockets.keys()) socket.vanish();
    const interrupted = this.alarmRunning;
    this.alarmRunning = false;
    if (interrupted) this.setAlarm(Math.min(this.alarmAt ?? Infinity, clock.now + 2000));
  }

  /** Also used to run it once more than it was set, as the platform may. */
  runAlarm() {
    if (this.alarmRunning) return;
    this.alarmRunning = true;
    clock.current = this.process;
    void Promise.resolve((this.instance ??= this.build()).alarm!()).then(() => {
      this.alarmRunning = false;
      if (this.alarmAt !== null && this.alarmAt <= clock.now) this.setAlarm(this.alarmAt);
    });
  }

  private setAlarm(at: number | null) {
    if (this.alarmEvent) this.alarmEvent.run = undefined;
    this.alarmAt = at;
    if (at === null) return;
    this.alarmEvent = clock.after(
      Math.max(at - clock.now, 0) + between(1, 5),
      clock.outside,
      () => {
        if (this.alarmRunning) return;
        this.alarmAt = null;
        this.runAlarm();
      },
    );
  }

  private build(): Methods {
    const ctx = {
      storage: {
        sql: this.sql,
        transactionSync: (change: () => unknown) => this.sql.transaction(change),
        getAlarm: async () => this.alarmAt,
        setAlarm: async (at: number) => this.setAlarm(at),
        deleteAlarm: async () => this.setAlarm(null),
      },
      waitUntil: () => {},
      setWebSocketAutoResponse: (pair: string[]) => (this.heartbeat = pair),
      getWebSocketAutoResponseTimestamp: ({ beatAt }: ServerEnd) => beatAt,
      acceptWebSocket: (socket: ServerEnd, tags: string[]) => {
        this.sockets.set(Object.assign(socket, { host: this }), tags);
      },
      getWebSockets: (tag?: string) =>
        [...this.sockets].flatMap(([socket, tags]) => (!tag || tags.includes(tag) ? socket : [])),
    };
    return Reflect.construct(this.Class, [ctx, this.env]);
  }
}

export function namespace(Class: Class, env: object) {
  const hosts = new Map<string, Host>();
  const getByName = (name: string) => {
    const host = hosts.get(name) ?? new Host(Class, env);
    hosts.set(name, host);
    const get = (_: unknown, method: string) => {
      if (method === "then") return undefined;
      if (method === "fetch") return (url: string) => host.call(method, { url });
      return (...args: unknown[]) => host.call(method, ...structuredClone(args));
    };
    return new Proxy({}, { get });
  };
  return { hosts, getByName };
}
