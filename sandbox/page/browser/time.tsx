import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

const FORMATS: Record<string, Intl.DateTimeFormatOptions> = {
  t: { timeStyle: "short" },
  T: { timeStyle: "medium" },
  d: { dateStyle: "short" },
  D: { dateStyle: "long" },
  f: { dateStyle: "long", timeStyle: "short" },
  F: { dateStyle: "full", timeStyle: "short" },
};

const UNITS: [Intl.RelativeTimeFormatUnit, number][] = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

const relativeFormat = new Intl.RelativeTimeFormat("en");

function Relative({ ms }: { ms: number }): VNode {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  const seconds = (ms - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? ["second", 1];
  return <>{relativeFormat.format(Math.round(seconds / size), unit)}</>;
}

/** `format` is the letter of a Discord timestamp. */
export function Time({ ms, format }: { ms: number; format: string }): VNode {
  const date = new Date(ms);
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString(undefined, FORMATS.F)}>
      {format === "R" ? <Relative ms={ms} /> : date.toLocaleString(undefined, FORMATS[format])}
    </time>
  );
}
