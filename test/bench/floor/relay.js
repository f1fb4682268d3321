// The floor's relay: the product's hops and one SQL write each way. It checks only the signature,
// without which Discord would not talk to it, and it neither retries nor edits anything.
import { DurableObject } from "cloudflare:workers";

export class Directory extends DurableObject {}
export class Reader extends DurableObject {}

export class Project extends DurableObject {
  fetch() {
    this.ctx.storage.sql.exec("CREATE TABLE waits (id INTEGER PRIMARY KEY, body TEXT)");
    const [client, server] = Object.values(new WebSocketPair());
    this.ctx.acceptWebSocket(server);
    return new Response(null, { status: 101, webSocket: client });
  }

  async webSocketMessage(_socket, text) {
    this.ctx.storage.sql.exec("INSERT INTO waits (body) VALUES (?)", text);
    const { channel, content, wait } = JSON.parse(text);
    const button = { type: 2, style: 3, label: "Allow once", custom_id: wait };
    const response = await fetch(`${this.env.DISCORD_API_BASE}/channels/${channel}/messages`, {
      method: "POST",
      headers: {
        authorization: `Bot ${this.env.DISCORD_BOT_TOKEN}`,
        "user-agent": "DiscordBot (https://gravity-relay.invalid, 0)",
        "content-type": "application/json",
      },
      body: JSON.stringify({ content, components: [{ type: 1, components: [button] }] }),
    });
    await response.text();
  }

  webSocketClose() {}

  click(wait) {
    this.ctx.storage.sql.exec("INSERT INTO waits (body) VALUES (?)", wait);
    this.ctx.getWebSockets()[0].send(wait);
  }
}

const bytesOf = (hex) => Uint8Array.from(hex.match(/../g), (pair) => Number.parseInt(pair, 16));
let key;

export default {
  async fetch(request, env) {
    const project = env.PROJECT.getByName("floor");
    if (request.headers.has("upgrade")) return project.fetch(request);
    const body = await request.text();
    key ??= await crypto.subtle.importKey(
      "raw",
      bytesOf(env.DISCORD_PUBLIC_KEY),
      "Ed25519",
      false,
      ["verify"],
    );
    const signature = bytesOf(request.headers.get("x-signature-ed25519"));
    const signed = new TextEncoder().encode(request.headers.get("x-signature-timestamp") + body);
    if (!(await crypto.subtle.verify("Ed25519", key, signature, signed))) {
      return new Response(null, { status: 401 });
    }
    const { type, data } = JSON.parse(body);
    if (type === 1) return Response.json({ type: 1 });
    await project.click(data.custom_id);
    return Response.json({ type: 6 });
  },
};
