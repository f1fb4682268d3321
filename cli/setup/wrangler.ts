import { once } from "node:events";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import { startProgram } from "../../bridge/index.ts";
import { tryTo } from "../../bridge/local.ts";
import { MINUTE_MS } from "../../protocol/limits.ts";
import { parseJson } from "../../protocol/parse.ts";
import { Settings } from "../../worker/settings.ts";
import type { SetupInputs } from "./inputs.ts";

const Account = z.object({ id: z.string(), name: z.string() });
const WhoAmI = z.object({ loggedIn: z.boolean(), accounts: z.array(Account).default([]) });
const Secrets = z.array(z.object({ name: z.string() }));
const Deployed = z.object({ type: z.literal("deploy"), targets: z.array(z.string()) });

/**
 * What the owner of a new account must still do in a browser, each with the error of a deploy.
 * Cloudflare refuses the upload, so wrangler seldom gets as far as its own offer of a subdomain.
 */
const FIRST_STEPS = [
  ["email", /\[code:\s+10034]/],
  ["subdomain", /\[code:\s+10063]|register\s+a\s+workers\.dev\s+subdomain/],
] as const;

export class AccountNotReady extends Error {
  constructor(
    readonly needs: (typeof FIRST_STEPS)[number][0],
    message: string,
  ) {
    super(message);
  }
}

export class NoWorker extends Error {}

interface Output {
  code: number | null;
  stdout: string;
  all: string;
}

/**
 * Runs our own copy of wrangler on the built Worker, in a scratch folder: the package's may be
 * read-only. Secrets reach it on standard input, and so are in no argument and no file.
 */
export class Wrangler {
  readonly worker: string;
  account: string | undefined;
  private readonly program: string;
  private readonly scratch: string;
  private child: { kill(): void } | undefined;

  constructor(
    dist: string,
    private readonly inputs: SetupInputs,
  ) {
    const manifest = createRequire(import.meta.url).resolve("wrangler/package.json");
    this.program = join(dirname(manifest), "bin", "wrangler.js");
    const config = readFileSync(join(dist, "..", "wrangler.toml"), "utf8");
    this.worker = inputs["--worker"] ?? /^name = "(.+)"/m.exec(config)?.[1] ?? "gravity-relay";
    this.account = inputs.CLOUDFLARE_ACCOUNT_ID;

    this.scratch = mkdtempSync(join(tmpdir(), "gravity-relay-setup-"));
    process.once("exit", () => this.close());
    mkdirSync(join(this.scratch, "built"));
    // With `no_bundle`, wrangler uploads the page that lies beside the script as a text module.
    for (const file of ["worker.js", "diff-page.html"]) {
      copyFileSync(join(dist, file), join(this.scratch, "built", file));
    }
    const prebuilt = config
      .replace(/^\[build\]\r?\n(?:\w.*\r?\n)+/m, "")
      .replace(/^main = .*/m, 'main = "built/worker.js"')
      .replace(/^minify = .*/m, "no_bundle = true");
    writeFileSync(join(this.scratch, "wrangler.toml"), prebuilt);
  }

  /** Undefined if nobody is logged in. */
  async accounts(): Promise<z.infer<typeof Account>[] | undefined> {
    const output = await this.run(["whoami", "--json"]);
    const me = jsonIn(WhoAmI, output.stdout) ?? jsonIn(WhoAmI, output.all);
    if (!me) throw failure("whoami", output);
    return me.loggedIn ? me.accounts : undefined;
  }

  async login(): Promise<void> {
    await this.run(["login"], { terminal: true });
  }

  /** Gives the Worker's address under workers.dev, if it has one. Its secrets stay as they are. */
  async deploy(): Promise<string | undefined> {
    const results = join(this.scratch, "results.jsonl");
    rmSync(results, { force: true });
    const output = await this.run(["deploy", "--name", this.worker], { results });
    const lines = existsSync(results) ? readFileSync(results, "utf8").split("\n") : [];
    const [deployed] = lines.flatMap((line) => jsonIn(Deployed, line) ?? []);
    if (deployed) return deployed.targets.find((it) => /^https:\/\/\S+\.workers\.dev$/.test(it));
    throw failure("deploy", output);
  }

  /**
   * The address under workers.dev of a relay that exists. No command only reads it, but this one
   * leaves the code alone, and sets no more than the routes that every relay already has.
   */
  async address(): Promise<string | undefined> {
    const output = await this.run(["triggers", "deploy", "--name", this.worker]);
    if (output.code !== 0) throw failure("triggers deploy", output);
    return /^\s*(https:\/\/\S+\.workers\.dev)\s*$/m.exec(
      stripVTControlCharacters(output.stdout),
    )?.[1];
  }

  /** Throws if unsure: a wrong "none" would replace the secret that signs every pairing. */
  async secretNames(): Promise<Set<string>> {
    const output = await this.run(["secret", "list", "--name", this.worker, "--format", "json"]);
    const secrets = output.code === 0 && jsonIn(Secrets, output.stdout);
    if (!secrets) throw failure("secret list", output);
    return new Set(secrets.map(({ name }) => name));
  }

  async putSecrets(secrets: Partial<Record<keyof Settings, string>>): Promise<void> {
    const input = JSON.stringify(secrets);
    const output = await this.run(["secret", "bulk", "--name", this.worker], { input });
    if (output.code === 0) return;
    // Cloudflare's refusal could repeat what it was sent.
    for (const value of [secrets.DISCORD_BOT_TOKEN, secrets.RELAY_SECRET]) {
      if (value) output.all = output.all.replaceAll(value, "[hidden]");
    }
    throw failure("secret bulk", output);
  }

  private close(): void {
    this.child?.kill();
    // Windows holds the folder until wrangler has gone. There is no secret in it.
    tryTo(() => rmSync(this.scratch, { recursive: true, force: true, maxRetries: 5 }));
  }

  private async run(
    args: string[],
    { terminal = false, input = "", results = "" } = {},
  ): Promise<Output> {
    const inherited = Object.entries(process.env).filter(
      ([name]) => !(name in Settings.shape) && name !== "CLOUDFLARE_ENV",
    );
    const env = {
      ...Object.fromEntries(inherited),
      CLOUDFLARE_API_TOKEN: this.inputs.CLOUDFLARE_API_TOKEN,
      CLOUDFLARE_ACCOUNT_ID: this.account,
      WRANGLER_OUTPUT_FILE_PATH: results || undefined,
      WRANGLER_LOG: "log",
      WRANGLER_LOG_SANITIZE: "true",
      WRANGLER_SEND_METRICS: "false",
      // Hiding the banner also turns off wrangler's check for updates.
      WRANGLER_HIDE_BANNER: "true",
    };
    const child = startProgram(process.execPath, [this.program, ...args], {
      cwd: this.scratch,
      env,
      stdio: terminal ? "inherit" : "pipe",
      timeout: terminal ? undefined : 5 * MINUTE_MS,
    });
    this.child = child;
    let [stdout, all] = ["", ""];
    child.stdout?.setEncoding("utf8").on("data", (text: string) => (stdout += text));
    for (const stream of [child.stdout, child.stderr]) {
      stream?.setEncoding("utf8").on("data", (text: string) => (all += text));
    }
    child.stdin?.on("error", () => {}).end(input);
    await once(child, "close");
    return { code: child.exitCode, stdout, all };
  }
}

/** Wrangler can print notices around its JSON. */
function jsonIn<T>(schema: z.ZodType<T>, printed: string): T | undefined {
  const text = /^(\{.*\}|\[\])$|^[[{]\r?\n[^]*^[\]}]/m.exec(stripVTControlCharacters(printed));
  return parseJson(schema, text?.[0] ?? "").value;
}

function failure(command: string, { all }: Output): Error {
  const text = stripVTControlCharacters(all);
  const fromError = text.slice(Math.max(0, text.search(/^.*\[ERROR\]/m)));
  const lines = fromError.split(/\r?\n/).filter((line) => line.trim() !== "");
  const message = [`\`wrangler ${command}\` failed.`, ...lines.slice(-20)].join("\n");
  const step = FIRST_STEPS.find(([, sign]) => sign.test(text));
  if (step) return new AccountNotReady(step[0], message);
  return /Worker "[\w-]+" not found/.test(text) ? new NoWorker(message) : new Error(message);
}
