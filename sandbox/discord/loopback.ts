import { once } from "node:events";
import type { Server } from "node:http";

export interface Listener {
  port: number;
  /** Also cuts open connections, and may be called twice. */
  close: () => Promise<void>;
}

export async function listenOnLoopback(server: Server, port: number): Promise<Listener> {
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = server.address();
  if (address === null || typeof address === "string") throw new Error("The server has no port");
  return {
    port: address.port,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
