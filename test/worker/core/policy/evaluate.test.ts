// What rules and the seat belt make of a request. The table is the behaviour that the docs promise.
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { machineFactsOf } from "../../../../bridge/requests/facts.ts";
import type { RequestContent } from "../../../../protocol/request.ts";
import { parseSpan } from "../../../../worker/discord/inbound/time-span.ts";
import { idOf, parseRule, Rule } from "../../../../worker/core/policy/rule.ts";
import { RequestAnalysis } from "../../../../worker/core/policy/evaluate.ts";
import { askOf, judge, lines, read, rules, WINDOWS } from "../../../support/analysis.ts";
import { FACTS } from "../../../support/project.ts";
import { tempFolder } from "../../../support/process.ts";

describe("command rules", () => {
  it("an allow rule covers no more than its own words", () => {
    const others = [
      ..."&& ; | || & \n \r".split(" ").map((joiner) => `git status ${joiner} touch marker`),
      // A shell that takes no comments would run the marker in these.
      "# It's\ngit status '; touch marker #'",
      "# A (e:marker:)\ngit status",
      // Bash 3.2 would end the substitution at the first parenthesis, and then run the marker.
      "git commit -m \"$(cat <<'EOF'\n1) `touch marker`\nEOF\n)\"",
      "git commit -m \"$(cat <<'EOF'\nEOF) $(touch marker)\nEOF\n)\"",
      'git commit -m "$(cat <<EOF\n$HOME\nEOF\n)"',
      "git status \"$(cat <<'EOF'\n--output=marker\nEOF\n)\"",
      "git commit -F - <<E\\\nOF\n$(touch marker)\nEOF",
      'git status "$\\\n(touch marker)"',
      ...lines(`git status $(touch marker)
        git status \`touch marker\`
        git status > marker
        git status 2>marker
        git status >&3
        git status &>/dev/null marker
        git status < /etc/hosts
        git status <(touch marker)
        git statusx
        gitx status
        ./git status
        A=1 git status
        git status "$HOME"
        git status *
        git status 'unclosed
        git status # comment
        git status\u00a0x
        git status \u202e
        git status &
        PATH=. git status
        CI=$A git status
        CI=(git status)
        env A=1 git status
        timeout $A git status
        nohup git status
        git -c a=b status
        git status ../*.ts
        git status {a,b}
        git status "a!b"
        pushd web && git status
        cd web | git status
        git status &&`),
    ];
    const allowed = (line: string) =>
      judge(read(line), "allow git status *", "allow git commit *") === "allow";
    expect(others.filter(allowed)).toEqual([]);
    const same = [
      "git status",
      " git  status -s ",
      `git "status" 'a; b'`,
      "git status; git status",
      "# Look\ngit status \\\n  -s",
      "# Is 'src' clean?\ngit status",
      'git commit -m "$(cat <<\'EOF\'\nDon\'t run `a` (or "b")\nEOF\n)"',
      "git commit -F - <<'EOF'\n$(text)\nEOF",
      ...lines(String.raw`git status 2>&1 >/dev/null
        git status &>/dev/null
        git status 'a\.b$' "c\|d$" \; HEAD^ @{u} ~/a
        git status src/*.ts
        git status -- *.ts
        cd web && git status && cd ../api && git status
        (cd web; git status)
        git --no-pager -C web status
        CI=1 NO_COLOR=1 git status
        set -euo pipefail; export CI=true; git status
        time timeout -k 1 5m nice -n 5 env TZ=UTC git status`),
    ];
    expect(same.filter(allowed)).toEqual(same);
  });

  it.each([
    ["git status -s", ["allow git status"], "ordinary"],
    ["npm ci && npm test | tail -5", ["allow npm *", "allow tail *"], "allow"],
    ["npm ci && npm test | tail -5", ["allow npm *"], "ordinary"],
    ["cd web && npm test", ["allow cd *", "allow npm test"], "allow"],
    ["cd .. && npm test", ["allow cd *", "allow npm test"], "seat_belt"],
    ["bash -c 'make'", ["allow bash *"], "ordinary"],
    ["find . -name a", ["allow find *"], "allow"],
    ["find . -exec make ';'", ["allow find *"], "ordinary"],
    ["timeout 5 npm test", ["allow timeout 5 npm *"], "allow"],
    ["npx vitest run", ["allow npx *"], "allow"],
    ["cd web", ["allow npm test"], "ordinary"],
    ["A=1 make", ["allow A=1 make"], "allow"],
    ["A=2 make", ["allow A=1 make", "allow make"], "ordinary"],
    ["make", ["allow A=1 make"], "ordinary"],
    ["export A=1 && make", ["allow export A=1", "allow make"], "allow"],
    ["ls *", ["allow ls '*'"], "ordinary"],
    // A `*` leaves out what starts another program or writes elsewhere, unless the rule names it.
    ["go test -exec other", ["allow go *"], "ordinary"],
    ["go test -exec other ./a", ["allow go test -exec other *"], "allow"],
    ["timeout 5 go test -exec other", ["allow timeout 5 go *"], "ordinary"],
    ["/opt/go test -exec other", ["allow /opt/go *"], "ordinary"],
    ["git -c core.pager=other log", ["allow git *"], "ordinary"],
    ["gh pr list --search text", ["allow gh pr list *"], "allow"],
    ["gh pr view -cw", ["allow gh pr view *"], "ordinary"],
    ["gh pr view --json a --jq env", ["allow gh pr view *"], "ordinary"],
    ["cp a /tmp/a", ["allow cp *"], "ordinary"],
    ["cp a /tmp/a", ["allow cp a /tmp/a"], "allow"],
    ["cd web && cat ../private/a", ["allow <read-only>", "deny read: private/*"], "ask"],
    ["cat private/a", ["allow cat *", "deny read: private/*"], "ask"],
    // Input may be code.
    ["python3 <<'EOF'\n1\nEOF", ["allow python3"], "ordinary"],
    ["python3 < a.py", ["allow python3 *"], "ordinary"],
    ["echo 1 | cat | python3", ["allow <read-only>", "allow cat", "allow python3"], "ordinary"],
    ["cat a.py | python3", ["allow cat a.py", "allow python3"], "allow"],
    // The order.
    ["git push", ["allow git *", "ask git push *", "deny git push"], "deny"],
    ["git push origin", ["allow git *", "ask git push *", "deny git push"], "ask"],
    ["sudo make", ["deny sudo *"], "deny"],
    ["git push --force", ["allow git *"], "seat_belt"],
    ["git log; case x in", ["allow git *"], "unparsed"],
    // A deny rule looks through what hides a command, and asks where it cannot tell.
    ["ls && /usr/bin/git -C . push", ["deny git push *"], "deny"],
    ["echo $(A=1 nice git push)", ["deny git push *"], "deny"],
    ["sh -c 'git push origin'", ["deny git push *"], "deny"],
    ["git $VERB", ["deny git push *"], "ask"],
    ["$TOOL push", ["deny git push *"], "unparsed"],
    ["uv run git push", ["deny git push *"], "deny"],
    ["# a; git push", ["deny git push *"], "deny"],
    ["# Look\ngit log", ["allow git log"], "allow"],
    ["echo git push", ["deny git push *"], "ordinary"],
  ])("%s, under %j: %s", (line, texts, expected) => {
    expect(judge(read(line), ...texts)).toBe(expected);
  });

  it("nothing answers what is observed, without facts or of another kind, or allows what is masked", () => {
    for (const rule of ["allow make", "deny make"]) {
      const readings = [
        read("make", {}, { unverified: true }),
        read("make", {}, { facts: undefined }),
        read("make", { action: "other" }),
        ...(["question", "plan", "review", "desk"] as const).map((kind) => read("make", { kind })),
      ];
      for (const reading of readings) {
        expect(["unverified", "kind"]).toContain(judge(reading, rule));
        expect(reading.proposal([])).toEqual([]);
      }
    }
    const masked = read("make", {}, { masked: true });
    expect([judge(masked, "allow make"), judge(masked, "deny make")]).toEqual(["masked", "deny"]);
    expect(judge(read("make", { folder: "/srv/shop2" }), "allow make")).toBe("seat_belt");
  });

  it("on Windows a rule covers a single plain command", () => {
    const allowed = (line: string) =>
      judge(read(line, {}, { facts: WINDOWS }), "allow npm *") === "allow";
    const plain = ["npm test", 'npm run "a b" .\\src\\a.ts'];
    expect(plain.filter(allowed)).toEqual(plain);
    const others = ["npm ci && npm test", "npm a; npm b", "npm %X%", "npm $x", "npm 'a&b'"];
    expect([...others, "npm a^b", 'npm a"b"', "npm (calc)", "npm @a"].filter(allowed)).toEqual([]);
  });

  it("a pattern that cannot work is refused with the reason", () => {
    const problems = {
      "": /blank/,
      "*": /every command/,
      "timeout 5 *": /every command/,
      "nice env *": /every command/,
      "a && b": /one command/,
      "git * log": /only at its end/,
      "make > out": /one command/,
      "env A=1 make": /No rule can allow/,
      "PATH=. make": /No rule can allow/,
      "export A=1 *": /No rule can allow/,
      "ls a\\ b 'c'": /No rule can allow/,
      "<read-only> src/*.ts": /whole names/,
      "src/*": /path/,
      "a\u202eb": /hidden/,
      ["a".repeat(301)]: /300/,
    };
    for (const [pattern, problem] of Object.entries(problems)) {
      expect([pattern, parseRule("allow", "command", pattern)]).toEqual([
        pattern,
        { ok: false, problem: expect.stringMatching(problem) },
      ]);
    }
  });

  it.each([
    ["npm test", "allow"],
    ["npm test; npm test", "ordinary"],
    ["npm 'test'", "unparsed"],
    ["type config\\.ssh\\config", "seat_belt"],
    ["Set-Content ..\\other\\a.txt b", "seat_belt"],
    ["Set-Content /srv/SHOP/a.txt b", "seat_belt"],
    ["Set-Content src\\a.txt b", "ordinary"],
    ["tools\\git.exe push", "deny"],
  ])("for a Windows shell on another platform, %s: %s", (line, expected) => {
    const reading = read(line, { windowsShell: true });
    expect(judge(reading, "allow npm *", "deny git push *")).toBe(expected);
  });
});

describe("rules from cards", () => {
  const saved = ["cd staging && make", "cd prod && ls", "bash -c 'cd qa && make'"].flatMap((line) =>
    read(line).proposal([]),
  );
  const typed = rules("allow cd *", "allow ls *", "allow bash *", "allow ssh *");

  it.each([
    ["cd staging && make", "", "allow"],
    ["cd ./staging/ && ls | make", "", "allow"],
    ["make", "/srv/shop/staging", "allow"],
    ["cd /srv/shop/staging; make", "staging", "allow"],
    ["bash -c 'cd qa && make'", "", "allow"],
    ["(cd staging && make) && cd prod && ls", "", "allow"],
    ["cd prod && cd ../staging && timeout 5 make 2>&1", "", "allow"],
    ["(cd staging) && make", "", "ordinary"],
    ["make", "", "ordinary"],
    ["make", "staging/deeper", "ordinary"],
    ["make", "STAGING", "ordinary"],
    ["cd prod && make", "", "ordinary"],
    ["cd ../prod && make", "staging", "ordinary"],
    ["make && cd staging", "", "ordinary"],
    // The `cd` may fail, be skipped, or run in a shell of its own.
    ["cd staging; make", "", "ordinary"],
    ["cd staging\nmake", "", "ordinary"],
    ["cd staging || make", "", "ordinary"],
    ["cd staging | make", "", "ordinary"],
    ["cd staging && ls || make", "", "ordinary"],
    ["cd staging && ls; make", "", "ordinary"],
    ["ls || cd staging && make", "", "ordinary"],
    ["ls | cd staging && make", "", "ordinary"],
    ["bash -c 'cd staging' && make", "", "ordinary"],
    ["ssh prod 'make '", "staging", "ordinary"],
  ])("%j, in %j: %s", (line, folder, expected) => {
    expect(read(line, { folder }).evaluate([...saved, ...typed]).kind).toBe(expected);
  });

  it("follows links, holds a path to its workspace, and proposes nothing for an unknown folder", () => {
    const links = [{ from: "/srv/shop/staging", to: "/srv/shop/prod" }];
    const linked = read("cd staging && make", {}, { facts: { ...FACTS, links } });
    expect(linked.evaluate(saved).kind).toBe("ordinary");
    const write = (workspace: string) =>
      read("a.ts", { action: "write" }, { facts: { ...FACTS, workspace } });
    const path = write("/srv/shop").proposal([]);
    const kinds = ["/srv/shop", "/srv/clone"].map((it) => write(it).evaluate(path).kind);
    expect(kinds).toEqual(["allow", "ordinary"]);
    const unknown = ["cd staging; make", "ssh prod 'make all'"];
    expect(unknown.flatMap((line) => read(line).proposal([]))).toEqual([]);
  });
});

describe("rules that were stored earlier", () => {
  const machine = { id: "m1", name: "laptop" };
  const command = (effect: string, pattern: string, more = {}) =>
    Rule.parse({ effect, on: "command", words: pattern.split(" "), open: false, ...more });

  it("keep their ids, their words and their folders", () => {
    const stored = [
      command("allow", "git status"),
      command("allow", "git -C web log", { open: true }),
      command("allow", "timeout 5 npm test", { folder: "/srv/shop", machine }),
      command("allow", "cat ~/a$"),
    ];
    // A stored rule is replaced and removed by its id.
    expect(stored.map(idOf)).toEqual([
      "13s2gr9b09gzg",
      "2rxl6ghn1tfc4",
      "1whfoft18xqcq",
      "39vdr1u8zo8dm",
    ]);
    const kindOf = (line: string, origin = { machine }) =>
      new RequestAnalysis({ ask: askOf(line), facts: FACTS }, origin).evaluate(stored).kind;
    const allowed = ["git status", "git -C web log --output=a", "timeout 5 npm test"];
    const others = ["git status -s", "git log", "npm test", "cd web && timeout 5 npm test", "ls"];
    expect([...allowed, ...others].filter((line) => kindOf(line) === "allow")).toEqual(allowed);
    expect(kindOf("timeout 5 npm test", { machine: { ...machine, id: "m2" } })).toBe("ordinary");
  });

  it.each(["deny", "ask"])(
    "still %s, through every form that an allow rule looks past",
    (effect) => {
      const stored = [command(effect, "git log", { open: true }), command(effect, "cat notes")];
      const allowing = rules(
        "allow <read-only>",
        "allow <read-only> /opt/lib/*",
        "allow git *",
        "allow cat *",
        "allow A=1 git *",
        "allow A=1 cat *",
      );
      const forms = [
        ..."2>&1,&>/dev/null,| head,< a,&& cd web".split(",").map((after) => `§ ${after}`),
        ..."CI=1,A=1,cd web &&,set -e;,time,gtimeout 5,env TZ=UTC,stdbuf -oL"
          .split(",")
          .map((before) => `${before} §`),
        "timeout -s KILL -k 5s 1m nice -n 5 env CI=1 time -p §",
        "(cd web; §)",
        "# Look\n§",
      ];
      const all = ["git log", "git -P -C web log src/*.ts", "cat notes"].flatMap((line) =>
        forms.map((form) => form.replace("§", line)),
      );
      all.push("cd /opt/lib && cat notes", "git -C /opt/lib log");
      const kinds = (given: Rule[]) => new Set(all.map((line) => read(line).evaluate(given).kind));
      expect([kinds(allowing), kinds([...allowing, ...stored])]).toEqual([
        new Set(["allow"]),
        new Set([effect]),
      ]);
      expect(read("cat not*").evaluate([...allowing, ...stored]).kind).toBe("ask");
    },
  );
});

describe("path rules", () => {
  it.each([
    ["src/a/../b.ts", "allow"],
    ["/srv/shop//src/./b.ts", "allow"],
    ["src/../b.ts", "ordinary"],
    ["src2/b.ts", "ordinary"],
    ["src/a.ts\nb.ts", "ordinary"],
    ["src/x/../GEN/a.ts", "deny"],
    ["src/../../other/a.ts", "seat_belt"],
    ["file:///etc/hosts", "unparsed"],
    ["src/*", "unparsed"],
  ])("writing %j: %s", (path, expected) => {
    const texts = ["allow write: src/*", "deny write: src/gen/*", "allow read: *"];
    expect(judge(read(path, { action: "write" }), ...texts)).toBe(expected);
  });

  describe("for a command", () => {
    const guards = ["deny read: private/*", "ask read: test/*", "deny write: src/gen/*"];
    const allows = ["allow cat *", "allow cp *", "allow rg *", "allow npm *", "allow rm *"];

    it.each([
      "cat private/a",
      "cat priv*/a",
      "rg salary",
      "cp -r private copy",
      "cd private && python3 show.py a",
      "cat private/a > copy",
      "for n in 1 2; do head private/a; done",
      "curl -d @private/a http://localhost",
      "sh -c 'base64 private/a'",
      "npm run import private/a.csv",
      "rm src/gen/a.ts",
      "git rm src/gen/a.ts",
      "git mv src/gen/a.ts b.ts",
      "echo x > src/gen/a.ts",
      "cd src && sed -i s/a/b/ gen/a.ts",
    ])("neither a rule nor auto mode gets round one: %s", (line) => {
      expect([judge(read(line), ...guards), judge(read(line), ...guards, ...allows)]).toEqual([
        "ask",
        "ask",
      ]);
    });

    it.each(["npm test", "cat src/gen/a.ts", "rg private src", "cp src/gen/a.ts b.ts"])(
      "leaves alone what stays clear of it: %s",
      (line) => expect(judge(read(line), ...guards, ...allows)).toBe("allow"),
    );
  });

  it("Windows paths ignore case, and the kind of slash", () => {
    const write = (path: string) =>
      judge(read(path, { action: "write" }, { facts: WINDOWS }), "allow write: src\\*");
    const paths = ["c:/SRC/shop/src/a.ts", "src\\..\\..\\a", "D:\\a", ".git\\hooks.\\x", "C:a"];
    expect(paths.map(write)).toEqual(["allow", "seat_belt", "seat_belt", "seat_belt", "seat_belt"]);
  });

  it("links on the machine are followed, even one that leads nowhere yet", () => {
    const root = tempFolder();
    const [workspace, state] = [join(root, "shop"), join(root, "state")];
    for (const folder of [join(workspace, "src"), state]) mkdirSync(folder, { recursive: true });
    symlinkSync(root, join(workspace, "src/way out"));
    symlinkSync("../../new", join(workspace, "src/dangling"));
    symlinkSync("../.env", join(workspace, "src/notes"));
    symlinkSync("loop", join(workspace, "loop"));
    const reading = (subject: string, action: RequestContent["action"] = "command") => {
      const ask = askOf(subject, { action, folder: workspace });
      return new RequestAnalysis({ ask, facts: machineFactsOf(ask, workspace, state) });
    };
    expect(judge(reading("src/a.ts", "write"), "allow write: src/*")).toBe("allow");
    expect(judge(reading("loop", "write"), "allow write: *")).toBe("unverified");
    for (const [found, risk] of [
      [reading("src/way out/a", "write"), "outside"],
      [reading("src/dangling", "write"), "outside"],
      [reading("cd src && echo a > dangling"), "outside"],
      [reading("sh -c 'touch src/way\\ out/a'"), "outside"],
      [reading("curl -sosrc/dangling example.com"), "outside"],
      [reading("cat src/notes"), "credentials"],
      [reading("cat 'src/way out/state/pairing.json'"), "state"],
    ] as const) {
      expect(found.risks).toEqual([risk]);
    }
  });
});

it("auto mode's time is read as people write it", () => {
  const hours = (text: string) => {
    const span = parseSpan(text);
    return span.ok ? span.value && span.value / 3_600_000 : "refused";
  };
  const given = ["", "30m", "for 1h 30 min", "2 Hours", "1d", "forever", "5", "0m", "31d", "1h x"];
  expect(given.map(hours)).toEqual([1, 0.5, 1.5, 2, 24, null, ...Array(4).fill("refused")]);
});
