// The floor's bridge. It takes the stream's word for a step, where the product reads the step
// again, and it keeps nothing on disk.
import { once } from "node:events";
import { Agent, request } from "node:http";
import { WebSocket } from "ws";

const { relay, port, token, chats } = JSON.parse(process.argv[2]);
const agent = new Agent({ keepAlive: true });

function call(method, type, body, onResponse) {
  const path = `/exa.language_server_pb.LanguageServerService/${method}`;
  const headers = { "content-type": type, "x-codeium-csrf-token": token };
  request({ host: "127.0.0.1", port, path, method: "POST", headers, agent }, onResponse).end(body);
}

const socket = new WebSocket(relay, { perMessageDeflate: false });
await once(socket, "open");
socket.on("message", (wait) => {
  const [chat, stepIndex] = JSON.parse(wait);
  const { id, trajectoryId } = chats[chat];
  const permission = { allow: true, scope: "PERMISSION_SCOPE_ONCE" };
  const body = { cascadeId: id, interaction: { trajectoryId, stepIndex, permission } };
  call("HandleCascadeUserInteraction", "application/json", JSON.stringify(body), (response) =>
    response.resume(),
  );
});

for (const [chat, { id, channel }] of chats.entries()) {
  const opening = Buffer.from(`\0\0\0\0\0${JSON.stringify({ conversationId: id })}`);
  opening.writeUInt32BE(opening.length - 5, 1);
  let held = Buffer.alloc(0);
  const onData = (chunk) => {
    held = Buffer.concat([held, chunk]);
    while (held.length >= 5 && held.length >= 5 + held.readUInt32BE(1)) {
      const end = 5 + held.readUInt32BE(1);
      const changes = JSON.parse(held.subarray(5, end)).update?.mainTrajectoryUpdate?.stepsUpdate;
      held = held.subarray(end);
      for (const [position, step] of (changes?.steps ?? []).entries()) {
        if (step.status !== "CORTEX_STEP_STATUS_WAITING") continue;
        const content = step.requestedInteraction.permission.resource.target;
        const wait = JSON.stringify([chat, changes.indices[position]]);
        socket.send(JSON.stringify({ channel, content, wait }));
      }
    }
  };
  call("StreamAgentStateUpdates", "application/connect+json", opening, (response) =>
    response.on("data", onData),
  );
}
