import { once } from "node:events";
import { createServer as createHttpServer, type RequestListener } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { createServer, type Server, type Socket } from "node:net";
import { selfSignedCertificate } from "../certificate.ts";
import { bindToLoopback } from "../loopback.ts";

const TLS_HANDSHAKE = 0x16;
const NOT_TLS = "HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n";

/** A group of loopback listeners that go down together, as those of a process do. */
export class Ports {
  readonly #servers: Server[] = [];
  readonly #sockets = new Set<Socket>();

  http(handler: RequestListener): Promise<number> {
    // Node would close idle connections after five seconds, racing with a client that reuses them.
    return this.#listen(createHttpServer({ keepAliveTimeout: 0 }, handler));
  }

  /** Looks at the first byte, so that plain HTTP gets the text reply that Go servers give. */
  https(handler: RequestListener): Promise<number> {
    const secure = createHttpsServer({ ...selfSignedCertificate(), keepAliveTimeout: 0 }, handler);
    const route = (socket: Socket, first: Buffer): void => {
      if (first[0] !== TLS_HANDSHAKE) {
        socket.end(NOT_TLS);
        return;
      }
      socket.pause().unshift(first);
      secure.emit("connection", socket);
    };
    return this.#listen(
      createServer({ noDelay: true }, (socket) => {
        socket.once("data", (first: Buffer) => route(socket, first));
      }),
    );
  }

  resetting(): Promise<number> {
    return this.#listen(createServer((socket) => socket.resetAndDestroy()));
  }

  async close(): Promise<void> {
    const closed = this.#servers.splice(0).map((server) => once(server.close(), "close"));
    for (const socket of this.#sockets) socket.destroy();
    await Promise.all(closed);
  }

  #listen(server: Server): Promise<number> {
    this.#servers.push(server);
    server.prependListener("connection", (socket: Socket) => {
      this.#sockets.add(socket);
      socket.on("error", () => socket.destroy());
      socket.once("close", () => this.#sockets.delete(socket));
    });
    return bindToLoopback(server);
  }
}
