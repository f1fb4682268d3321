// An index of rules changes what a decision costs, and never the decision.
import { expect, it } from "vitest";
import type { RequestContent } from "../../../../protocol/request.ts";
import { RequestAnalysis } from "../../../../worker/core/policy/evaluate.ts";
import { idOf, parseRule, type Rule } from "../../../../worker/core/policy/rule.ts";
import { askOf, chooser, read, rules, WINDOWS } from "../../../support/analysis.ts";
import { FACTS } from "../../../support/project.ts";
import { RuleIndex } from "../../../support/rule-index.ts";

const PROGRAMS = ["git", "git", "npm", "cat", "ls", "rg", "/bin/GIT.exe", "git a a a a a a a"];
const WORDS = ["log", "test", "a", "'a*'", "src", "/opt/a/b"];
const BEFORE = [
  "",
  "",
  "",
  "timeout 5 ",
  "CI=1 ",
  "A=1 ",
  "cd web && ",
  "xargs ",
  "ls | ",
  ">src/a ",
];
const ROOTS = ["", "", "", "./", "/srv/shop/", "~/", "../shop/", "/opt/", "C:\\src\\Shop\\"];
const NAMES = ["src", "src", "SRC", "a", "a.", "b", "link", "..", ".", "a\\b", "a:b"];
const LINKS = [{ from: "/srv/shop/link", to: "/srv/shop/src/a" }];
const MACHINES = ["m1", "m2"].map((id) => ({ id, name: id }));

it("the rules that a request looks up give the same result and proposal as all the rules", () => {
  const { below, pick, some } = chooser();
  const command = (words: string[]) => [pick(PROGRAMS), ...some(2, () => pick(words))].join(" ");
  const path = () => pick(ROOTS) + [pick(NAMES), ...some(below(5), () => pick(NAMES))].join("/");
  const rule = (): Rule[] => {
    const effect = below(12) === 0 ? pick(["ask", "deny"] as const) : "allow";
    const on = pick(["command", "command", "read", "write"] as const);
    const special = ["<read-only>", "<read-only> /opt/a/*", "<read-only> ../../opt/a/b"];
    const pattern =
      on === "command"
        ? pick([
            pick(special),
            ...Array(5).fill(pick(["", "", "", "A=1 "]) + command(WORDS) + pick(["", " *"])),
          ])
        : pick([path(), `${path()}/*`, `${pick(ROOTS)}*`]);
    const parsed = parseRule(effect, on, pattern);
    if (!parsed.ok) return [];
    if (effect !== "allow" || below(2) === 0) return [parsed.value];
    const folder = pick(["/srv/shop", "/srv/shop/web", "c:/src/shop"]);
    return [
      {
        ...parsed.value,
        folder,
        machine: pick(MACHINES),
        conversation: pick([undefined, "one", "two"]),
      },
    ];
  };
  const request = () => {
    const action = pick<RequestContent["action"]>(["command", "command", "read", "write", "file"]);
    const subject =
      action === "command" ? pick(BEFORE) + command([...WORDS, "$A", "a*", "-C web"]) : path();
    const facts = pick([FACTS, { ...FACTS, links: LINKS }, WINDOWS]);
    const origin = { machine: MACHINES[0], conversation: "one" };
    return {
      subject,
      analysis: new RequestAnalysis({ ask: askOf(subject, { action }), facts }, origin),
    };
  };

  const counts: Record<string, number> = {};
  for (let round = 0; round < 40; round++) {
    const all = [
      ...new Map(
        Array.from({ length: 50 }, rule)
          .flat()
          .map((it) => [idOf(it), it]),
      ).values(),
    ];
    const index = new RuleIndex(all);
    for (const { subject, analysis } of Array.from({ length: 40 }, request)) {
      const found = index.read(analysis.lookup());
      const [whole, indexed] = [analysis.evaluate(all), analysis.evaluate(found)];
      counts[whole.kind] = (counts[whole.kind] ?? 0) + 1;
      // Where a variable could make several rules match, any one of them may be named.
      const isDoubt = whole.kind === "ask" && analysis.lookup().ranges.length > 0;
      const [got, expected] = isDoubt ? [indexed.kind, whole.kind] : [indexed, whole];
      expect(got, subject).toEqual(expected);
      expect(analysis.proposal(found), subject).toEqual(analysis.proposal(all));
    }
  }
  for (const kind of ["allow", "ask", "deny", "ordinary"])
    expect(counts[kind], kind).toBeGreaterThan(40);
});

it("a request reads as many rules out of 1,000 as out of 10, even if they share its program", () => {
  const own = rules(
    "allow npm test *",
    "allow <read-only>",
    "allow write: src/*",
    "deny git push *",
  );
  const others = (count: number) =>
    Array.from({ length: count }, (_, n) => {
      const patterns = [
        `allow npm run task-${n} *`,
        `deny git verb-${n}`,
        `allow write: p${n}/src/index.ts`,
      ];
      const elsewhere = { ...own[0]!, folder: `/srv/shop/p${n}` };
      const inConversation = { ...own[2]!, folder: "/srv/shop", conversation: `c${n}` };
      return [...rules(...patterns, `ask write: gen-${n}/*`), elsewhere, inConversation];
    }).flat();
  const requests = [
    read("npm test 2>&1 | tail"),
    read("git $VERB"),
    read("src/index.ts", { action: "write" }),
  ];
  const reads = (count: number) => {
    const index = new RuleIndex([...own, ...others(count)]);
    return [index.size, ...requests.map((analysis) => index.read(analysis.lookup()).length)];
  };
  expect([reads(1), reads(166)]).toEqual([
    [10, 2, 1, 1],
    [1000, 2, 1, 1],
  ]);
});
