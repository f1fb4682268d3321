// The state folder. Every file is readable by its owner only. All are JSON with a `format` number,
// but for the hook's and the service's own files, the copies of files and the snapshots' git stores.
//
//   pairing.json          The relay's address, the token and the digest key
//   editors.json          The editors that `--editor` named, so that uninstall finds them
//   project-folders.json  The folders named with `connect --projects`
//   service.env           The owner's variables for the service
//   background-service/   The service's program, launcher, settings and log, and the roster
//   observer/             The observer's backups, windows and patterns
//   folders/              The yes or no for each folder
//   folders/visits/       The answered folders that each conversation has worked in
//   joined/               The project of each folder, and whether that knows that the folder is off
//   journal/              Frames that the relay has not acknowledged
//   claims/               Each decision, command or action that was taken up, and its result
//   cursors/              How far each Antigravity conversation has been relayed
//   turn-snapshots/       A git store for each checkout, each conversation's turns, an action's lock
//   worktrees/            Each worktree's path, branch and conversation, but not its checkout
//   agents/               The yes or no for an agent that comes with a warning
//   acp/                  For each conversation run through ACP: its session, turn and process
//   terminals/            For each session from a terminal: its title, process, tmux pane and turn
//   sessions/             Which of an agent's sessions holds each conversation that has moved
//   agent-hooks/          The hook's script and installs, the bridges' sockets, and missed events
//   attachments/          Where each prompt's files were saved
//   offered-files/        Copies of the files that the relay may ask for
//   replaced-files/       What a file held before the bridge put it back after a rejection
import { join, resolve } from "node:path";
import { resolveHome } from "../system/user-home.ts";

/** Blank counts as unset, so that an empty variable never means the working folder. */
export function resolveStateHome(explicit?: string): string {
  const given = [explicit, process.env.GRAVITY_RELAY_HOME].find((value) => value?.trim());
  return resolve(given?.trim() ?? join(resolveHome(), ".gravity-relay"));
}
