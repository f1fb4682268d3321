import type { VNode } from "preact";

const PATHS = {
  hash: "M10 4 8 20M16 4l-2 16M5 9h15M4 15h15",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  thread: "M4 5h16v11h-9l-4 4v-4H4zM8 9h8M8 12h5",
  menu: "M4 7h16M4 12h16M4 17h16",
  close: "M6 6l12 12M18 6 6 18",
  right: "m9 6 6 6-6 6",
  down: "m6 9 6 6 6-6",
  send: "M12 19V5M6 11l6-6 6 6",
  plus: "M12 5v14M5 12h14",
  reply: "M5 19v-6a4 4 0 0 1 4-4h11",
  slash: "M15 5 9 19",
  file: "M6 3h8l4 4v14H6zM14 3v4h4M9 12h6M9 16h6",
  eye: "M2 12q10-13 20 0-10 13-20 0M12 9.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5",
  alert: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 8v5M12 16v.01",
  check: "m5 12 5 5 9-10",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Logo(): VNode {
  return (
    <svg class="logo" viewBox="0 0 40 40" aria-hidden="true">
      <circle cx="20" cy="20" r="6.5" fill="currentColor" />
      <g transform="rotate(-28 20 20)">
        <ellipse
          cx="20"
          cy="20"
          rx="14.5"
          ry="6"
          fill="none"
          stroke="currentColor"
          stroke-width="1.5"
        />
        <circle cx="33" cy="17.5" r="2.4" fill="currentColor" />
      </g>
    </svg>
  );
}
