import { CLOSE } from "../../../protocol/frames.ts";
import type { ActionTracker } from "../changes/tracker.ts";
import type { CommandQueue } from "../commands/queue.ts";
import type { ThreadWriter } from "../conversations/thread-writer.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Requests } from "../requests/requests.ts";
import type { Queries } from "./queries.ts";
import type { Targets } from "./targets.ts";

const GONE = {
  revoked: "The machine was revoked.",
  disabled: "The folder was turned off.",
  moved: "The folder has moved to a project of its own.",
};

/** What becomes of a machine's requests, commands, actions and turns as it comes and goes. */
export class Machines extends Feature {
  constructor(
    shared: Shared,
    private readonly targets: Targets,
    private readonly requests: Requests,
    private readonly commands: CommandQueue,
    private readonly actions: ActionTracker,
    private readonly threads: ThreadWriter,
    private readonly queries: Queries,
  ) {
    super(shared);
  }

  revoke(machine: string): void {
    this.transact(() => {
      this.project.revoke(machine);
      this.abandon(machine, "revoked");
    });
    this.bridges.close(CLOSE.revoked, "This machine was revoked in Discord.", machine);
  }

  /** Hands the machine's unfinished work to the bridges that it has now. */
  reroute(machine: string): void {
    this.transact(() => {
      for (const work of [this.requests, this.commands, this.actions, this.threads])
        work.reroute(machine);
      this.queries.dropUnserved();
    });
  }

  /** Ends the unfinished work of one workspace, or else of the whole machine. */
  abandon(machine: string, cause: keyof typeof GONE, workspace?: string): void {
    this.requests.abandon(machine, cause, workspace);
    this.commands.abandon(machine, GONE[cause], workspace);
    this.actions.abandon(machine, GONE[cause], workspace);
    this.threads.abandon(machine, workspace);
    for (const target of this.targets.all()) {
      const { machine: on, ref } = target;
      const affected = on.id === machine && (workspace ?? ref.workspace) === ref.workspace;
      const enabledAgain = cause === "disabled" && this.targets.isOnline(target);
      if (affected && !enabledAgain) this.targets.remove(target);
    }
  }
}
