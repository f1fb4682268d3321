// Preloaded into the commands under test, and into the wrangler that they start: whatever they try,
// they connect to nothing but this machine's loopback.
const { appendFileSync } = require("node:fs");
const { Socket } = require("node:net");

const { connect } = Socket.prototype;
Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const named = typeof second === "string" ? second : undefined;
  const host = typeof first === "object" ? first.host : named;
  if ([undefined, "127.0.0.1", "localhost", "::1"].includes(host)) return connect.apply(this, args);
  appendFileSync(process.env.STRAY_CONNECTIONS, `${host}\n`);
  process.nextTick(() => this.destroy(new Error(`${host} is not on loopback`)));
  return this;
};
