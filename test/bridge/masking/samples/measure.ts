// Masking's misses on generated passwords, and its false alarms on text that others wrote.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { MASK } from "../../../../protocol/text.ts";

type Mask = (text: string) => string;

const ROOT = fileURLToPath(new URL("../../../..", import.meta.url));
const COMMANDS = join(ROOT, "../shared/data/real-commands/commands.jsonl");
const PRINTABLE = Array.from({ length: 94 }, (_, at) => String.fromCharCode(33 + at));

/** Each place for a password, which is `§`, with the characters that cannot stand there unescaped. */
export const TEXT_FORMS: [string, string][] = [
  ["DB_PASSWORD=§", ""],
  ["+export PAGE_ACCESS_TOKEN=§\r\n", ""],
  ["REDIS_CACHE_PASSWORD=§ # shared", ""],
  ["NO_REPLY_PASSWORD=§", ""],
  ["API_KEY_OPENWEATHER=§", ""],
  ["APP_KEYS=§", ""],
  ["JWT_SECRET= §", ""],
  ["      - DB_PASSWORD=§\n", ""],
  ["Set `DB_PASSWORD=§` first.", "`"],
  ["  POSTGRES_PASSWORD: §\n", ""],
  ["  password: §\n", ""],
  ["client_secret = §\n", ""],
  ["spring.datasource.password=§\n", ""],
  ["DB_PASSWORD='§'", "'"],
  ['{"password": "§", "user": "ada"}', '"\\'],
  ["$password = '§';", "'\\"],
  ["'password' => '§',", "'\\"],
  ['const apiKey string = "§"', '"\\'],
  ['const API_KEY: &str = "§";', '"\\'],
  ["const secret = `§`;", "`\\$"],
  ['SECRET_KEY = b"§"', '"\\'],
  ['#define WIFI_PASSWORD "§"', '"\\'],
  ["define( 'DB_PASSWORD', '§' );", "'\\"],
  ['os.getenv("DB_PASSWORD", "§")', '"\\'],
  ['source.setPassword("§");', '"\\'],
  ['sign(user, process.env.JWT_SECRET || "§")', '"\\'],
  ["process.env['API_KEY'] ?? '§'", "'\\"],
  ["PASSWORD: ${DB_PASSWORD:-§}", "{}"],
  ["<db.password>§</db.password>", "<>"],
  ['<add key="DbPassword" value="§" />', '"'],
  ["- name: DB_PASSWORD\n  value: §\n", ""],
  ["postgres://app:§@db.example.com:5432/shop", "\"'`<>\\"],
  ["Server=db;User Id=sa;Password=§;Encrypt=true", ";\"'"],
  ["- **Password:** §\n", ""],
  ["The password is `§`.", "`"],
  ["DB_PASSWORD    §\n", ""],
  ["API_TOKEN\t§\n", ""],
  ["│ DB_PASSWORD │ § │", ""],
  ['  psk="§"\n', '"\\'],
  ['buildConfigField "String", "API_KEY", \'"§"\'', "\"'\\"],
  ["dotnet user-secrets set 'Db:Password' '§'", "'"],
  ["  NEO4J_AUTH: §\n", ""],
  ["Authorization: Bearer §\n", "\"'`\\"],
  ["| DB_PASSWORD | § |", "|"],
  ["| **API key** | `§` | For maps |", "|`"],
  ["| User | Password |\n|---|---|\n| ada | § |", "|"],
  ["  password §\n", ""],
  ["machine example.com login ada password §\n", ""],
  ["masterauth §\n", ""],
  ["+auth_token\t§ # ours\n", ""],
  ['rootpw "§"\n', '"\\'],
  ["Log in with password § and change it.", ""],
  ["https://example.com/login?user=ada&password=§", ""],
  ["jdbc:mysql://db/shop?password=§&ssl=true", ""],
];

/** Outside quotes, these end the word or expand, so the shell would never pass them on. */
const ACTIVE = ";&|<>()$`\\\"'";
export const COMMAND_FORMS: [string, string][] = [
  ["DB_PASSWORD=§ npm start", ACTIVE],
  ["DB_PASSWORD='§' npm start", "'"],
  ['export API_TOKEN="§" && bash deploy.sh', '"$`\\'],
  ["deploy --password '§' --force", "'"],
  ["deploy --password=§ --force", `${ACTIVE}{}`],
  ["mysql -u root -p'§' shop", "'"],
  ["sshpass -p '§' ssh ada@host", "'"],
  ["docker run -e 'POSTGRES_PASSWORD=§' postgres", "'"],
  ["curl -u 'ada:§' https://example.com", "'"],
  [`curl -d '{"password":"§"}' https://example.com`, "'\"\\"],
  ["psql 'postgres://app:§@db/shop'", "\"'`<>\\"],
  [`psql -c "ALTER USER app WITH PASSWORD '§'"`, "'\"$`\\"],
  [`ssh host "DB_PASSWORD='§' ./migrate"`, "'\"$`\\"],
  ["echo 'ANY=§' >> .env", "'"],
  ["cat > .env <<'EOF'\nANY=§\nEOF", ""],
  ["cat > compose.yml <<'EOF'\n  POSTGRES_PASSWORD: §\nEOF", ""],
  ["cat > redis.conf <<'EOF'\nrequirepass §\nEOF", ""],
  ["aws configure set aws_secret_access_key '§'", "'"],
  ["npm config set _authToken §", `${ACTIVE}{}`],
  ["nmcli device wifi connect home password '§'", "'"],
  ["curl 'https://example.com/login?password=§&user=ada'", "'"],
  ["DB_PASSWORD=$'§' npm start", "'\\"],
];

/**
 * Those of `count` random passwords in each form of which anything shows, even one character. One
 * that is drawn with quotes around it is left out: it reads as a quoted password, whose quotes stay.
 */
export function misses(forms: [string, string][], mask: Mask, count: number, seed: number) {
  let state = seed;
  const pick = (alphabet: string[]) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return alphabet[Math.floor((state / 2 ** 32) * alphabet.length)];
  };
  return forms.flatMap(([form, barred]) => {
    const allowed = PRINTABLE.filter((character) => !barred.includes(character));
    const alphabets = [allowed, allowed, allowed, allowed.filter((it) => /[a-z\d]/i.test(it))];
    const [before = "", after = ""] = form.split("§");
    const isHidden = (shown: string) => {
      const [start = "", end, more] = shown.split(MASK);
      return (
        end !== undefined && more === undefined && before.startsWith(start) && after.endsWith(end)
      );
    };
    return Array.from({ length: count }, (_, at) =>
      Array.from({ length: 20 }, () => pick(alphabets[at % 4]!)).join(""),
    )
      .filter((password) => !/^(["'`]).*\1[)\]}]?[,;]?$/.test(password))
      .map((password) => form.replace("§", () => password))
      .filter((text) => !isHidden(mask(text)));
  });
}

/** The commands of even conversations were used to tune the rules, and the others were held out. */
export function realCommands() {
  if (!existsSync(COMMANDS)) return undefined;
  const rows = readFileSync(COMMANDS, "utf8")
    .trim()
    .split("\n")
    .map((line): { conversation: number; command: string } => JSON.parse(line));
  const half = (parity: number) =>
    rows.filter((row) => row.conversation % 2 === parity).map((row) => row.command);
  return { tuning: half(0), "held-out": half(1) };
}

/** Every `step`th source file or document in `node_modules` of up to 200 kB, from the `first`. */
export function* dependencySources(step: number, first: number) {
  const folder = join(ROOT, "node_modules");
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => /^[^.].*\.(?:[cm]?[jt]s|md|json|ya?ml)$/.test(name))
    .sort()
    .filter((_, at) => at % step === first);
  for (const name of names) {
    const stats = statSync(join(folder, name));
    if (stats.isFile() && stats.size <= 200_000) yield readFileSync(join(folder, name), "utf8");
  }
}

/** Masking keeps a text's lines, so they can be compared one by one. */
export function alarmedLines(text: string, mask: Mask) {
  const shown = mask(text).split("\n");
  return text.split("\n").filter((line, at) => line !== shown[at]);
}
