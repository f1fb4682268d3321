import { lstatSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import { messageOf } from "../../../../protocol/parse.ts";
import { hasCode, readState, writeState } from "../../../state/files.ts";
import type { User } from "../../description.ts";
import type { Settings } from "../hooks.ts";
import { hooksFolder } from "../wire.ts";
import { mentionsUs, withEntries } from "./entries.ts";
import { FORMATS } from "./formats.ts";
import { commandFor, eventScriptFor, SCRIPT_MARK } from "./launcher.ts";
import { editFile, readText } from "./text-file.ts";

/** A variable can move an agent's settings, and may be unset by the time that they are undone. */
export const Places = z.object({ paths: z.array(z.string()) });

/** One agent's hooks on this machine. */
export class Installation {
  readonly path: string;

  constructor(
    private readonly agent: string,
    private readonly settings: Settings,
    private readonly stateHome: string,
    user: User,
  ) {
    this.path = resolve(settings.path(user));
  }

  /** False if they were there already. The launcher must be in place. */
  install(): boolean {
    const { settings, stateHome, agent, path } = this;
    writeState(this.record, { paths: this.places() });
    if (settings.format !== "scripts") {
      const entries = settings.entries(commandFor(stateHome, agent));
      return edit(path, (text) =>
        withEntries(text, FORMATS[settings.format], settings.key, entries),
      );
    }
    const files = this.filesIn(path);
    // All or none: with some events unheard, a turn would start and never end.
    for (const file of files) {
      edit(file, (text) => {
        if (text !== "" && !text.startsWith(SCRIPT_MARK))
          throw new Error("it is a hook of your own");
        return text;
      });
    }
    return files.map((file) => edit(file, () => eventScriptFor(stateHome, agent))).includes(true);
  }

  /** The places that it changed. */
  remove(): string[] {
    return this.places().filter((place) => {
      const ours = this.filesIn(place).filter(holdsOurs);
      return ours.map((file) => edit(file, (text) => this.without(text, file))).includes(true);
    });
  }

  isInstalled(): boolean {
    return this.filesIn(this.path).every((file) => {
      try {
        const text = readText(file);
        return mentionsUs(text) && this.without(text, file) !== text;
      } catch {
        // Installing is what names the damage.
        return holdsOurs(file);
      }
    });
  }

  private without(text: string, file: string): string {
    const { settings } = this;
    if (settings.format === "scripts") return text.startsWith(SCRIPT_MARK) ? "" : text;
    const left = withEntries(text, FORMATS[settings.format], settings.key, {});
    // A file that holds nothing else goes too, unless it is a link to one that is kept elsewhere.
    return /^\s*\{\s*\}\s*$/.test(left) && !lstatSync(file).isSymbolicLink() ? "" : left;
  }

  private filesIn(place: string): string[] {
    const { settings } = this;
    return settings.format === "scripts"
      ? settings.events.map((event) => join(place, `${event}.cjs`))
      : [place];
  }

  places(): string[] {
    return [...new Set([...(readState(Places, this.record)?.paths ?? []), this.path])];
  }

  private get record(): string {
    return join(hooksFolder(this.stateHome), "installed", `${this.agent}.json`);
  }
}

/** A file that cannot be read as text is one that we never wrote to. */
function holdsOurs(file: string): boolean {
  try {
    return mentionsUs(readText(file));
  } catch (error) {
    if (hasCode(error, "EACCES")) throw error;
    return false;
  }
}

function edit(file: string, change: (text: string) => string): boolean {
  try {
    return editFile(file, change);
  } catch (error) {
    throw new Error(`${file} was left as it is: ${messageOf(error)}.`, { cause: error });
  }
}
