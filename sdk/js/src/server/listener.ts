import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer as createPlainServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { Socket } from "node:net";
import { WebSocketServer } from "ws";
import { portOf } from "../shared/address.js";
import type { Agent } from "./agent.js";
import { serveSocket } from "./socket.js";
import type { ServerDefinition } from "./types/definition.js";
import type { Room, ServerInfo } from "./types/room.js";

/** Serves WebSockets for whichever room is current. Returns what closes the port and waits for its sockets. */
export async function listen(
  game: ServerDefinition,
  agent: Agent,
  info: ServerInfo,
  currentRoom: () => Room | undefined,
): Promise<() => Promise<void>> {
  const options = game.websocket || {};
  const { maxMessageBytes = 64 << 10, maxBacklogBytes = 4 << 20, seatTimeoutMs = 10_000, maxUnadmitted = 256 } = options;
  const port = portOf(info, options.port);
  const server = options.tls ? await secureServer(agent) : createPlainServer();
  const upgrader = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: maxMessageBytes });
  // Oldest first. Keyed by peer, because with TLS an upgrade shows another socket object than the connection did.
  const unadmitted = new Map<string, { socket: Socket; deadline: NodeJS.Timeout }>();

  server.on("connection", (socket: Socket) => {
    // A player needs one round trip here, so dropping the oldest hurts those who only hold sockets open.
    for (const [peer, oldest] of unadmitted) {
      if (unadmitted.size < maxUnadmitted) break;
      unadmitted.delete(peer);
      oldest.socket.destroy();
    }
    const peer = peerOf(socket);
    const entry = { socket, deadline: setTimeout(() => socket.destroy(), seatTimeoutMs) };
    unadmitted.set(peer, entry);
    socket.once("close", () => {
      clearTimeout(entry.deadline);
      if (unadmitted.get(peer) === entry) unadmitted.delete(peer);
    });
  });
  server.on("request", (_: IncomingMessage, response: ServerResponse) => {
    response.writeHead(426, { Upgrade: "websocket", Connection: "close" }).end();
  });
  server.on("upgrade", (request: IncomingMessage, socket, head: Buffer) => {
    const peer = peerOf(request.socket);
    upgrader.handleUpgrade(request, socket, head, (webSocket) =>
      serveSocket(webSocket, {
        game,
        currentRoom,
        maxBacklogBytes,
        presented: () => clearTimeout(unadmitted.get(peer)?.deadline),
        admitted: () => unadmitted.delete(peer),
      }),
    );
  });

  server.listen(port, options.bind ?? process.env["BERTH_BIND"]);
  await once(server, "listening");
  server.on("error", (error) => console.error("berth: accepting a connection failed:", error));
  return async () => {
    for (const { socket } of unadmitted.values()) socket.destroy();
    await new Promise((resolve) => server.close(resolve));
  };
}

async function secureServer(agent: Agent): Promise<Server> {
  const { certificateFile, keyFile } = await agent.call((service) => service.getCertificate({}));
  return createTlsServer({ cert: await readFile(certificateFile), key: await readFile(keyFile) });
}

function peerOf(socket: Socket): string {
  return `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`;
}
