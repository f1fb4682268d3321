import { DAY_MS, HOUR_MS, LIMITS, MINUTE_MS } from "../../../protocol/limits.ts";
import type { Parsed } from "../../../protocol/parse.ts";

const UNIT_MS = new Map([
  ["m", MINUTE_MS],
  ["h", HOUR_MS],
  ["d", DAY_MS],
]);
const SPAN = /(\d+(?:\.\d+)?) ?(m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?) ?/g;

/** How long auto mode is to stay on, from text such as `30m` or `1h 30m`. Null is until turned off. */
export function parseSpan(given = ""): Parsed<number | null> {
  const text = given.trim().toLowerCase().replace(/^for /, "");
  if (text === "") return { ok: true, value: LIMITS.autoMs };
  if (/^(?:forever|always|until (?:turned )?off)$/.test(text)) return { ok: true, value: null };
  const ms = [...text.matchAll(SPAN)].reduce(
    (sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS.get(unit.charAt(0)) ?? 0),
    0,
  );
  const valid = text.replace(SPAN, "") === "" && ms >= MINUTE_MS && ms <= LIMITS.longestAutoMs;
  const problem = "Give a time from `1m` to `30d`, such as `30m` or `2h`, or `forever`.";
  return valid ? { ok: true, value: Math.round(ms) } : { ok: false, problem };
}
