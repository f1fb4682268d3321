import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import type { Antigravity, Conversation, Wait } from "./index.ts";
import { textAt } from "./json.ts";

export interface StoryOptions {
  onEvent: (line: string) => void;
  /** How long the agent thinks between prompts, so that a person can follow it. */
  pauseMs?: number;
}

interface Scene {
  intent: string;
  ask(conversation: Conversation): Wait;
  /** The one file that the step writes if it is allowed. */
  path: string;
  content(): string;
}

const PROJECT = {
  ".gitignore": "dist/\nconfig/local-*.json\n",
  "README.md": "# Greeter\n\nA tiny project for the simulated agent to work on.\n",
  "src/greet.js": "function greet(name) {\n  return `Hello, ${name}!`;\n}\n",
  "src/main.js": 'console.log(greet("world"));\n',
};

function write(path: string, content: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

function scenesFor(folder: string, version: string): Scene[] {
  const sources = ["src/greet.js", "src/main.js"];
  const bundle = `dist/greeter-${version}.js`;
  const settings = join(folder, "config", `local-${version}.json`);
  const notes = { path: `notes/${version}.md`, content: `Greeter ${version} says hello.\n` };
  return [
    {
      intent: "First I will bundle the sources.",
      ask: (chat) => chat.askCommand(`mkdir -p dist && cat ${sources.join(" ")} > ${bundle}`),
      path: join(folder, bundle),
      content: () => sources.map((source) => readFileSync(join(folder, source), "utf8")).join(""),
    },
    {
      intent: "Next come the local settings. Git ignores that file, so I need your permission.",
      ask: (chat) => chat.askFile(settings, { write: true, variant: "filePermission" }),
      path: settings,
      content: () => `${JSON.stringify({ version, bundle }, null, 2)}\n`,
    },
    {
      intent: "Last, I will save the release notes.",
      ask: (chat) =>
        chat.askVariant("mcp", { server: "notes", tool: "save_note", arguments: notes }),
      path: join(folder, notes.path),
      content: () => notes.content,
    },
  ];
}

function refusalOf(wait: Wait): string {
  const instruction = textAt(wait.answers.at(-1), "permission", "userDenyInstruction");
  return instruction || wait.error || "no reason given";
}

/** Plays an agent that prepares one release after another in `folder`, until it is stopped. */
export function playStory(
  sim: Antigravity,
  folder: string,
  { onEvent, pauseMs = 1000 }: StoryOptions,
): { stop(): void } {
  for (const [name, content] of Object.entries(PROJECT)) write(join(folder, name), content);
  const stopper = new AbortController();
  const { signal } = stopper;
  let current: Conversation | undefined;

  async function playScene(chat: Conversation, scene: Scene): Promise<void> {
    chat.say(scene.intent);
    const wait = scene.ask(chat);
    const outcome = await wait.settled;
    signal.throwIfAborted();
    if (wait.ran > 0) {
      write(scene.path, scene.content());
      onEvent(`Allowed: the agent wrote ${scene.path}`);
    } else {
      const verb = outcome === "denied" ? "Denied" : "Ended";
      onEvent(`${verb} (${refusalOf(wait)}): the agent did not write ${scene.path}`);
    }
    // An idle conversation was stopped from outside, and must not wake by itself.
    if (chat.trajectory.running) chat.think();
    await pause(pauseMs, undefined, { signal });
  }

  async function playRounds(): Promise<void> {
    for (let round = 1; ; round++) {
      const version = `1.${round}.0`;
      const chat = sim.conversation({ title: `Prepare release ${version}`, folders: [folder] });
      current = chat;
      chat.think();
      for (const scene of scenesFor(folder, version)) {
        if (chat.trajectory.running) await playScene(chat, scene);
      }
      if (chat.trajectory.running) chat.say(`That is all for release ${version}.`);
      chat.finish();
    }
  }

  playRounds().catch((error: unknown) => {
    if (!signal.aborted) onEvent(`The agent gave up: ${String(error)}`);
  });
  return {
    stop() {
      stopper.abort();
      current?.interrupt();
    },
  };
}
