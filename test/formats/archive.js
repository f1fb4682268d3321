// Runs in workerd, in front of the instruments. It fills an empty object with what an earlier
// release stored, before the product first sees it, and it can read an object's storage out.
import instruments, * as real from "./instruments.js";

const SCHEMA = `SELECT type, name, sql FROM sqlite_master
  WHERE sql IS NOT NULL AND substr(name, 1, 1) != '_' ORDER BY rowid`;

function fill(sql, { schema, tables }) {
  for (const statement of schema) sql.exec(statement);
  for (const [table, rows] of Object.entries(tables)) {
    for (const values of rows.map(Object.values)) {
      sql.exec(`INSERT INTO ${table} VALUES (${values.map(() => "?").join()})`, ...values);
    }
  }
}

const archived = (kind) =>
  class extends real[kind] {
    constructor(ctx, env) {
      const { sql } = ctx.storage;
      const empty = sql.exec(SCHEMA).toArray().length === 0;
      if (env.ARCHIVE && empty) fill(sql, JSON.parse(env.ARCHIVE)[kind]);
      super(ctx, env);
    }

    dump() {
      const schema = this.exec(SCHEMA).toArray();
      const tables = schema
        .filter(({ type }) => type === "table")
        .map(({ name }) => [name, this.exec(`SELECT * FROM ${name}`).toArray()]);
      return { schema: schema.map(({ sql }) => sql), tables: Object.fromEntries(tables) };
    }
  };

export const Project = archived("Project");
export const Directory = archived("Directory");
export const Reader = archived("Reader");

export default {
  async fetch(request, env, ctx) {
    const project = new URL(request.url).searchParams.get("dump");
    if (project === null) return instruments.fetch(request, env, ctx);
    return Response.json({
      Project: await env.PROJECT.getByName(project).dump(),
      Directory: await env.DIRECTORY.getByName("directory").dump(),
      Reader: await env.READER.getByName("reader").dump(),
    });
  },
};
