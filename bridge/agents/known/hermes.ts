import { join } from "node:path";
import type { Description } from "../description.ts";
import { readCell } from "../sessions/sqlite.ts";
import { folderOf, hermesHooks } from "./hermes-hooks.ts";

export const hermes: Description = {
  id: "hermes",
  name: "Hermes",
  program: "hermes",
  checked: "from documentation only",
  settings: [".hermes"],
  acp: {
    command: "hermes",
    args: ["acp"],
    asking: {},
    // Just under the default of its `approvals.timeout`.
    patienceMs: 295_000,
    asksAbout: "Only the commands that it rates dangerous",
    install: "Install Hermes with its `acp` extra, and test that with `hermes acp --check`.",
    signIn: "Run `hermes` on that machine, and choose a provider.",
  },
  sessions: {
    path: (user) => join(folderOf(user), "state.db"),
    async foldersOf(session, path) {
      return [await readCell(path, { table: "sessions", column: "cwd", key: "id" }, session)];
    },
  },
  hooks: hermesHooks,
};
