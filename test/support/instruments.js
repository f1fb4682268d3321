// Runs in workerd, in front of the real bundle. It can move the clock, and it counts what the
// free plan would count. It changes nothing else.
import { metered, meteredFetch, usage } from "./meter.js";
import worker, * as real from "./worker.js";

const realNow = Date.now.bind(Date);
const jumps = [];
const offsetAt = (time) => jumps.reduce((sum, { at, ms }) => sum + (at <= time ? ms : 0), 0);
const offset = () => offsetAt(Infinity);
Date.now = () => realNow() + offset();

const projects = new Set();
const counts = { constructed: 0, frames: 0, alarms: 0, requests: 0, mostCallsInAlarm: 0 };

export const Directory = metered("Directory", real.Directory);

/** Keeps an object's alarm on the real clock while the product's clock is moved. */
const onMovedClock = (Real) =>
  class extends Real {
    constructor(ctx, env) {
      super(ctx, env);
      const { storage } = ctx;
      const setAlarm = (this.setRealAlarm = storage.setAlarm.bind(storage));
      const getAlarm = (this.getRealAlarm = storage.getAlarm.bind(storage));
      storage.setAlarm = (time) => setAlarm(time - offset());
      storage.getAlarm = () => getAlarm().then((time) => time && time + offset());
    }

    /** Brings the alarm that the product set as much nearer as the clock has moved. */
    async jumped(ms) {
      const time = await this.getRealAlarm();
      if (time !== null) await this.setRealAlarm(Math.max(time - ms, realNow()));
    }
  };

export class Reader extends onMovedClock(metered("Reader", real.Reader)) {}

export class Project extends onMovedClock(metered("Project", real.Project)) {
  constructor(ctx, env) {
    super(ctx, env);
    counts.constructed += 1;
    projects.add(ctx.id.toString());
    const beatAt = ctx.getWebSocketAutoResponseTimestamp.bind(ctx);
    ctx.getWebSocketAutoResponseTimestamp = (ws) => {
      const time = beatAt(ws)?.getTime();
      return time ? new Date(time + offsetAt(time)) : null;
    };
  }

  webSocketMessage(...args) {
    counts.frames += 1;
    return super.webSocketMessage(...args);
  }

  async alarm() {
    counts.alarms += 1;
    const before = usage.calls;
    await super.alarm();
    counts.mostCallsInAlarm = Math.max(counts.mostCallsInAlarm, usage.calls - before);
  }

  async stored() {
    const tables = this.exec("SELECT name FROM sqlite_master WHERE type = 'table'").toArray();
    const rows = tables
      .filter(({ name }) => !name.startsWith("_"))
      .map(({ name }) => [name, this.exec(`SELECT count(*) total FROM ${name}`).one().total]);
    return { rows: Object.fromEntries(rows), alarm: await this.ctx.storage.getAlarm() };
  }
}

export default {
  async fetch(request, env, ctx) {
    const { pathname, searchParams } = new URL(request.url);
    const stubs = [...projects].map((id) => env.PROJECT.get(env.PROJECT.idFromString(id)));
    if (pathname === "/instruments/counts") return Response.json({ ...counts, calls: usage.calls });
    if (pathname === "/instruments/usage") return Response.json(usage);
    if (pathname === "/instruments/stored") {
      return Response.json(await Promise.all(stubs.map((stub) => stub.stored())));
    }
    if (pathname === "/instruments/jump") {
      const ms = Number(searchParams.get("ms"));
      jumps.push({ at: realNow(), ms });
      const timed = [...stubs, env.READER.getByName("reader")];
      return Response.json(await Promise.all(timed.map((stub) => stub.jumped(ms))));
    }
    counts.requests += 1;
    return meteredFetch(worker, request, env, ctx);
  },
};
