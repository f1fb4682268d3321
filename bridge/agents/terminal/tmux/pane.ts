import { randomUUID } from "node:crypto";
import * as z from "zod";
import { SECOND_MS } from "../../../../protocol/limits.ts";
import { readProcess, type ProcessId } from "../../../system/process-table/index.ts";
import { ProgramError, runProgram } from "../../../system/run-program.ts";
import { identify, type Clues, type NamedProgram } from "./identify.ts";
import { screenOf, type TerminalScreen } from "./screen.ts";

export const PaneId = z.object({ socket: z.string(), id: z.string() });
export type PaneId = z.infer<typeof PaneId>;

/** The pane option in which a bridge says which agent it owns there. */
const AGENT_OPTION = "@gravity-relay";
const VIEW_FORMATS = [
  "pane_pid",
  "cursor_x",
  "cursor_y",
  "?#{||:#{pane_in_mode},#{||:#{pane_input_off},#{pane_synchronized}}},1,0",
  AGENT_OPTION,
  "pane_current_command",
  "session_name",
];

export interface PaneView {
  pid: number;
  x: number;
  y: number;
  /** Keys would go to tmux's copy mode, nowhere, or to the window's other panes as well. */
  inputBlocked: boolean;
  clues: Clues;
}

/** From a hook's `$TMUX` and `$TMUX_PANE`. */
export function paneIdOf(tmux = "", pane = ""): PaneId | undefined {
  const socket = /^(\/.*),\d+,\d+$/.exec(tmux)?.[1];
  return socket !== undefined && /^%\d+$/.test(pane) ? { socket, id: pane } : undefined;
}

export class Pane {
  /** With no socket, it uses tmux's default server. `id` may be any tmux target. */
  constructor(
    private readonly target: { socket?: string; id: string },
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  async view(): Promise<PaneView> {
    const format = VIEW_FORMATS.map((name) => `#{${name}}`).join("|");
    // Unlike display-message alone, has-session fails for a target that is not there.
    const show = this.onPane("display-message", "-p", format);
    const shown = await this.run([...this.onPane("has-session"), ";", ...show]);
    const [pid, x, y, blocked, record, command, ...name] = shown.replace(/\n$/, "").split("|");
    const clues = { record, command, name: name.join("|") };
    return { pid: Number(pid), x: Number(x), y: Number(y), inputBlocked: blocked !== "0", clues };
  }

  async screen(): Promise<TerminalScreen> {
    return screenOf(await this.run(this.onPane("capture-pane", "-p", "-e")));
  }

  /** Marks the pane as this agent's, but only if that process is the one at its keyboard. */
  async adopt(agent: NamedProgram, process: ProcessId): Promise<boolean> {
    const view = await this.view().catch(() => undefined);
    if (!view || !(await isAtKeyboard(process, view))) return false;
    await this.run(this.onPane("set-option", "-p", AGENT_OPTION, agent.id));
    return true;
  }

  /** Undefined unless the pane is this agent's, and keys sent now would reach that process. */
  async viewIfAtKeyboard(agent: NamedProgram, process: ProcessId): Promise<PaneView | undefined> {
    try {
      const view = await this.view();
      const ours = identify(view.clues, [agent]).by !== "command";
      return ours && (await isAtKeyboard(process, view)) ? view : undefined;
    } catch {
      return undefined;
    }
  }

  /** Sends one bracketed paste. The text goes by stdin, so tmux reads no command in it. */
  async paste(text: string): Promise<void> {
    const buffer = ["-b", `gravity-relay-${randomUUID()}`];
    const paste = this.onPane("paste-buffer", "-p", "-r", "-d", ...buffer);
    await this.run(["load-buffer", ...buffer, "-", ";", ...paste], text);
  }

  async press(key: string): Promise<void> {
    await this.run(this.onPane("send-keys", key));
  }

  private onPane(command: string, ...args: string[]): string[] {
    return [command, "-t", this.target.id, ...args];
  }

  private async run(args: string[], input = ""): Promise<string> {
    const { env, target } = this;
    const server = target.socket === undefined ? [] : ["-S", target.socket];
    const options = { env, input, timeoutMs: 5 * SECOND_MS };
    try {
      return String(await runProgram("tmux", ["-u", ...server, ...args], options));
    } catch (error) {
      if (!(error instanceof ProgramError)) throw error;
      throw new Error(`tmux failed: ${error.stderr || "no answer"}`);
    }
  }
}

/** $TMUX_PANE alone proves nothing: an editor started in the pane passes it to its own terminals. */
async function isAtKeyboard({ pid, started }: ProcessId, pane: PaneView): Promise<boolean> {
  const [agent, first] = await Promise.all([readProcess(pid, started), readProcess(pane.pid)]);
  return agent?.tty !== undefined && agent.tty === first?.tty && agent.foreground;
}
