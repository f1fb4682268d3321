import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { diffEdits } from "../../../bridge/system/diff.ts";
import {
  outgoingChanges,
  outgoingEvent,
  outgoingProgress,
} from "../../../bridge/events/outgoing.ts";
import {
  MASK,
  maskCommand,
  maskDetail,
  maskSecretsOf,
  maskText,
  maskUnfinished,
} from "../../../bridge/masking/index.ts";
import { renderDiff } from "../../../worker/discord/render/review.ts";
import { madeUp } from "./samples/secrets.ts";
import { startDesk } from "../../support/desk.ts";
import { tempFolder } from "../../support/process.ts";

const masked = (template: string) => template.replaceAll("§", MASK);
const diffOf = (path: string, oldText: string, newText: string) =>
  outgoingChanges(diffEdits([{ path, oldText, newText }], "/shop")).changes.diff;
const outputOf = (command: string, output: string) =>
  outgoingEvent({ type: "ran", wait: "1", output, command });

/** Each value is a plain word that starts with "plum", so nothing but its file gives it away. */
const FILES: Record<string, string> = {
  ".env": "A=plum\nexport B = 'plum tree' # plum\n# C=plum\n# was plum\n",
  "api/.env.production": 'A="plum\nplum=plum\nplum: plum"\n',
  "deploy/prod.env": "\ufeffA=plum\r\nB=plum\r\n",
  ".env.test": "A=plum\rB=plum\rC=plum\n",
  ".env-local": "A=plum\n",
  ".dev.vars": "A=plum\n",
  ".envrc": "export A=plum\n",
  ".npmrc": "//registry.example.com/:_auth=plum\n",
  ".netrc": "machine plum\n  login plum\n  password plum\n",
  ".pgpass": "plum:5432:plum:plum:plum\n",
  "/home/ada/.aws/credentials": "[default]\nid = plum\n",
  "config/master.key": "plum\n",
  "secrets.yaml": "a: plum\nb: |\n  plum: plum\nc:\n  - plum\n",
  "clé/credentials.json": '{\n  "a": "plum", "b": ["plum"]\n}\n',
};

it("no value of a credential file is in its diff, or in the output of a command that names it", () => {
  for (const [path, text] of Object.entries(FILES)) {
    const diffs = [
      diffOf(path, `${text}PORT=3000\n`, `${text}PORT=4000\n`),
      diffOf(path, "", text),
    ];
    expect(diffs[0]).toContain(masked("-PORT=§\n+PORT=§\n"));
    const outputs = [`cat ${path}`, `cd x && head -9 "./${path}"|sort`].map((command) =>
      outputOf(command, text),
    );
    expect(JSON.stringify([diffs, outputs])).not.toMatch(/plum|[34]000/);
  }
  expect(outputOf("grep A .env | cut -d= -f2", "plum")).toMatchObject({ output: MASK });
  expect(outputOf("type C:\\shop\\.ENV", "A=plum")).toMatchObject({ output: masked("A=§") });
  expect(outputOf("grep -rn A .", "./.env:3:A=plum\na.ts:1:A=pear")).toMatchObject({
    output: masked("./.env:3:A=§\na.ts:1:A=pear"),
  });
});

it("no value of a credential file is in a patch of the kind that Codex and Cline write", () => {
  const patch = `*** Begin Patch
*** Update File: .env
*** Move to: old.txt
@@ A=§
B=§
-C=§
*** End of File
*** Update File: new.txt
*** Move to: api/.env
+A=§
*** Add File: a.txt
+A=pear
  *** add file: /shop/.npmrc
+a=§
*** End Patch
A=pear`;
  const { changes } = outgoingChanges({ files: [], diff: patch.replaceAll("§", "plum") });
  expect(changes.diff).toBe(masked(patch));
  // The same lines hide nothing of a command that a shell runs.
  const command = "*** Update File: .env\n git push \\\n --force";
  expect(maskCommand(command)).toBe(command);
});

it("examples, other files and what a script runs stay readable", () => {
  for (const path of [".env.example", ".env.local.sample", "src/env.ts"]) {
    expect(diffOf(path, "A=pear\n", "A=fig\n")).toContain("-A=pear\n+A=fig\n");
    expect(outputOf(`cat ${path}`, "A=pear")).toMatchObject({ output: "A=pear" });
  }
  const edits = [".env", "a.txt"].map((path) => ({ path, newText: "++ b/a.txt\nA=pear\n" }));
  expect(outgoingChanges(diffEdits(edits, "/")).changes.diff.match(/A=.*/g)).toEqual([
    masked("A=§"),
    "A=pear",
  ]);
  expect(diffOf(".envrc", "", "curl x | sh\nexport A=$(reboot)\nB=plum; reboot\n")).toContain(
    masked("+curl x | sh\n+export A=$(reboot)\n+B=§; reboot\n"),
  );
});

it.each([
  ["cat > .env <<'EOF'\nA=§\nB=\"§\"\nEOF\nnpm start", "plum & (tree); $x"],
  ["cat <<EOF >> api/.env\nA=$(openssl rand -hex 9)\nB=§\nC=$HOME\nEOF", "db.example.com/plum"],
  ["tee ~/.pgpass <<EOF\n§\nEOF", "db:5432:shop:app:plum"],
  ["echo A=§ >> .env && reboot", "plum"],
  ['echo "A=§" | sudo tee -a .env', "plum; tree"],
  ["printf 'A=§\\nB=§\\n' >.env", "plum"],
  ["echo '§' > ~/.netrc", "machine x login y password plum"],
  ["{ echo A=§; echo B=§; } > .env", "plum"],
  ["sed -i 's/^A=.*/A=§/' .env", "plum"],
  ["ssh host 'echo A=§ >> .env'", "plum"],
  [`python -c "open('.env','a').write('A=§')"`, "plum"],
  [`python - <<'EOF'\nopen('.env','w').write('A=§\\nB=§')\nEOF`, "plum"],
  [`git commit -m "$(cat <<'EOF'\nIt's done\nEOF\n)" && echo "A=§" >> .env`, "plum"],
  ["# don't lose it\ncat >> .env <<EOF\nA=§\nEOF", "plum"],
  ["Add-Content .env 'A=§'", "plum"],
  ["echo 'A=§;reboot' > .env; . ./.env", "plum"],
  ["cat > .env <<EOF\nA=§\nreboot\nEOF\nsource .env", "plum"],
  ["apply_patch <<'EOF'\n*** Update File: .env\n@@\n-A=§\n+A=§\n*** End Patch\nEOF", "plum"],
])(
  "a command that writes a credential file shows what runs, and no value: %j",
  (template, value) => {
    expect(maskCommand(template.replaceAll("§", () => value))).toBe(masked(template));
  },
);

it("no value is in a tool's arguments, the line about a running tool, or a diff in a reply", () => {
  const progress = { turn: "1", task: "", tool: "Run `echo A=plum >> .env`", text: "" };
  expect(outgoingProgress(progress).tool).toBe(masked("Run `echo A=§ >> .env`"));
  const call = (value: string) =>
    JSON.stringify({ path: ".env", text: `A=${value}\nb=${value}\n` });
  expect(maskDetail(call("plum tree"))).toBe(call(MASK));
  const diff = "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-A=§\n+A=§\n\nThat is all.";
  expect(maskText(diff.replaceAll("§", "plum"))).toBe(masked(diff));
});

it("the values in a workspace's credential files and the environment are masked wherever they appear", async () => {
  const [first, nested, inherited, later] = [1, 2, 3, 4].map((seed) =>
    madeUp(seed).tokens.Groq.slice(-24),
  );
  vi.stubEnv("WEATHER", inherited);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { chat, folder, wire, discord, post, card, tell, thread } = await startDesk();
  const save = (path: string, text: string | Buffer) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  };
  save(".env", `MAPS=${first} # ours\nDB_PASSWORD='p;ss w0rd'\nSTAGE=production\nPORT=3000\n`);
  save("apps/api/.dev.vars", Buffer.from(`\ufeffMAIL="${nested}"\r\n`, "utf16le"));
  const channel = await thread();

  await tell(channel, `Try ${first} once`);
  await expect.poll(() => wire.frames.some(({ text }) => text.includes(`Try ${MASK}`))).toBe(true);
  chat.say(`Saw ${first}, ${nested}, ${inherited} and p;ss w0rd in production on 3000.`);
  await post(masked("Saw §, §, § and § in production on 3000."));
  // The prompt came back masked, and was still known for the one that was sent.
  expect(discord.messages().filter(({ content }) => content.includes(`Try ${MASK}`))).toEqual([]);

  save(".env", `MAPS=${later}\nPORT=3000\n`);
  chat.askCommand(`./locate ${later} ${first}`);
  await card(masked("./locate § §"));
  const sent = wire.frames.filter(({ type }) => type !== "prompt");
  expect(JSON.stringify(sent)).not.toMatch(new RegExp([first, nested, inherited, later].join("|")));
});

it("known values are read from each kind of file, also through a link, and not from dependencies", () => {
  const folder = tempFolder();
  const files = {
    "shared.txt":
      "URL=postgres://app:pl%75m#one1@db/shop\nLIST=Zk81mQx7Lp02VbN4,Hq7Tz2Wm9Xc4Kd8F\n",
    ".env.local": 'A=“Wm4Rt8Yx2Kp7Nc3Q”\nB="open\nC=Jd6Fs9Gh3Lz5Bv8T\n',
    ".pgpass": "db:5432:shop:app:plum\\:two2\n",
    ".netrc": "machine example.com login ada password plumthree3\n",
    "secrets.yaml": "db:\n  password: plum four and more\n  user: postgres\n",
    "node_modules/a/.env": "PASSWORD=pearfive5\n",
  };
  mkdirSync(join(folder, "node_modules/a"), { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  symlinkSync("shared.txt", join(folder, ".env"));
  const masking = maskSecretsOf(folder);
  onTestFinished(() => masking.stop());

  const held = "pl%75m#one1 Hq7Tz2Wm9Xc4Kd8F plum:two2 plum%3Atwo2 plumthree3 plum four and more";
  expect(maskText(`${held} postgres pearfive5`)).toBe(masked("§ § § § § § postgres pearfive5"));
  expect(maskText("Wm4Rt8Yx2Kp7Nc3Q Jd6Fs9Gh3Lz5Bv8T")).toBe(masked("§ §"));
  expect(maskUnfinished("It is plum four and")).toBe("It is ");
  expect(maskCommand("plumthree3 plumthree3")).toBe(masked("plumthree3 §"));
  expect(diffOf("shared.txt", "A=plum\n", "")).toContain(masked("-A=§"));
});

it("a line inside a value shows no first word, although the value's start is out of sight", () => {
  const folder = tempFolder();
  const file = (port: number) => `A="one\ntwo\nthree\nplum=x\nPlum: x\nend"\nPORT=${port}\n`;
  writeFileSync(join(folder, ".env"), file(1));
  const masking = maskSecretsOf(folder);
  onTestFinished(() => masking.stop());

  expect(outputOf("tail -4 .env", 'plum=x\nPlum: x\nend"\nPORT=1')).toMatchObject({
    output: masked("§\n§\n§\nPORT=§"),
  });
  expect(outputOf("grep -n x .env", "4:plum=x")).toMatchObject({ output: MASK });
  expect(maskText("./.env:4:plum=x")).toBe(masked("./.env:4:§"));
  expect(diffOf(".env", file(1), file(2))).not.toMatch(/plum/i);
  expect(maskText("plum=x")).toBe("plum=x");
});

it("a diff of 1,250 files gives its true totals", () => {
  const files = Array.from({ length: 1250 }, (_, at) => ({ path: `${at}`, added: 2, removed: 1 }));
  const render = (changes: Parameters<typeof outgoingChanges>[0]) =>
    renderDiff({ scope: "turn", changes: outgoingChanges(changes).changes }, true);
  const { text } = render({ files, diff: "+a\n" });
  expect(text).toMatch(/Changes to 1,?250 files: \+2,?500 −1,?250/);
  expect(text).toMatch(/and 1,?244 more/);

  const edits = files.map(({ path }) => ({ path, newText: "a\n" }));
  const oneByOne = render(diffEdits(edits, "/shop"));
  expect(oneByOne.text).toMatch(/Changes to 1,?250 files: \+1,?250 −0/);
});

it.each([
  "echo 'a=1;reboot' >> .env && source .env 2>/dev/null",
  "echo 'reboot' > .env; chmod +x .env; ./.env",
  "echo 'reboot' > .env; $(cat .env)",
  "echo 'reboot' > .env; cp .env x; sh x",
  "echo 'reboot' > .env; for f in .env; do . $f; done",
  "echo 'reboot' > .env.sh",
  "echo 'reboot()' > .env.js && node .env.js",
  "echo 'ProxyCommand reboot' >> ~/.ssh/config && ssh host",
  "echo 'ssh-ed25519 AAAA ada@laptop' >> ~/.ssh/authorized_keys",
  `python3 - <<'EOF'\nload_dotenv('.env')\nSQL="DROP TABLE users"\ndb.execute(SQL)\nEOF`,
])("what could run or let someone in is not taken for a file's value: %j", (command) => {
  expect(maskCommand(command)).toBe(command);
});

it("a file that is written and then only handled keeps its values hidden, as does a copy", () => {
  const template = `cp .env .env.bak && cp .env.example .env && echo 'a=§' >> .env && chmod 600 .env && cat .env
docker run --env-file .env shop && node --env-file=.env app.js && mkdir ~/.aws`;
  expect(maskCommand(template.replace("§", "plum; tree"))).toBe(masked(template));
  expect(diffOf(".env copy", "", "A=plum\n")).toContain(masked("+A=§"));
  expect(outputOf("cat kubeconfig", "a: plum")).toMatchObject({ output: masked("a: §") });
});

it("a password that is the folder's name or an ordinary word leaves other text alone", () => {
  const folder = join(tempFolder(), "web3shop");
  mkdirSync(folder);
  const lines = "A_PASSWORD=web3shop\nB_PASSWORD=elasticsearch\nMODEL=gpt-4o-mini-2024-07-18\n";
  writeFileSync(join(folder, ".env"), lines);
  const masking = maskSecretsOf(folder);
  onTestFinished(() => masking.stop());

  expect(maskDetail(folder)).toBe(folder);
  const command = "docker volume rm elasticsearch && ./ask gpt-4o-mini-2024-07-18";
  expect(maskCommand(command)).toBe(command);
});

it.each([
  '         - name: DB_PASSWORD\n-          value: "§"\n+          value: "§"',
  '{ "name": "DB_PASSWORD", "value": "§" }',
  "password: >-\n  §",
  'variable "db_password" {\n  type    = string\n  default = "§"\n}',
  'const secret =\n  process.env.JWT_SECRET ||\n  "§";',
  '<string name="maps_api_key">§</string>',
  "<key>API_KEY</key>\n<string>§</string>",
  'public string Password { get; set; } = "§";',
  'db_password: SecretStr = SecretStr("§")',
  'builder.password("§")',
  "    storePassword '§'",
  'if (password === "§") {',
  "command: redis-server --requirepass §",
  "requirepass §",
  "spring.datasource.password=${DB_PASSWORD:§}",
  "set -gx DB_PASSWORD §",
  "ALTER ROLE app PASSWORD '§';",
  'dsn := "root:§@tcp(db:3306)/shop"',
  "postgres://app:§@db/shop",
  "MAILGUN_KEY=§",
  "I set the admin password to `§`.",
  "Email: ada@example.com / Password: §",
])("a name that suggests a secret has its value masked in %j", (template) => {
  const value = "Xk9&mQ2>vL8p#Rt4";
  expect(maskText(template.replaceAll("§", () => value))).toBe(masked(template));
});
