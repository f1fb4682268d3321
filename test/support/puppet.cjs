// Runs as an agent's program, and hands its input and output to the test that installed it.
const socket = require("node:net").connect(process.env.PUPPET_SOCKET);
const { argv, env, pid } = process;
socket.write(`${JSON.stringify({ argv: argv.slice(1), env, pid, cwd: process.cwd() })}\n`);
process.stdin.pipe(socket).pipe(process.stdout);
socket.on("close", () => process.exit());
socket.on("error", () => process.exit(1));
