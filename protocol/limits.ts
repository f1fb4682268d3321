export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

export const LIMITS = {
  frameBytes: 1024 * 1024,
  /** Even when every character needs an escape, the card's file fits one database row. */
  subjectChars: 100_000,
  fieldChars: 4096,
  titleChars: 200,
  nameChars: 64,
  detailChars: 400,
  reasonChars: 1000,
  openRequests: 200,
  machines: 25,
  pairingMs: 10 * MINUTE_MS,
  decisionMs: HOUR_MS,
  requestMs: 7 * DAY_MS,
  historyMs: 30 * DAY_MS,
} as const;

export const HEARTBEAT = {
  ping: "ping",
  pong: "pong",
  everyMs: 20 * SECOND_MS,
  /** Two missed beats and some slack: a socket this quiet belongs to a sleeping machine. */
  silenceMs: 50 * SECOND_MS,
} as const;
