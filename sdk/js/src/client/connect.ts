import { portOf } from "../shared/address.js";
import { BerthError } from "../shared/error.js";
import { decodeServerText, encodeHello, type Notice } from "../shared/frames.js";
import type { Data, Farewell } from "../shared/types.js";
import { onAbort } from "../shared/waiting.js";
import type { Seat } from "./types/client.js";
import type { ConnectOptions, GameConnection, WebSocketLike } from "./types/connection.js";

/**
 * Opens a WebSocket to a game made with `defineServer`, presents the seat, and resolves once the player is admitted.
 * To reconnect, call it again with the same seat.
 *
 * @throws `BerthError` with the reason why the player was turned away, such as `seat_expired`, or `dropped` if the game was not reached.
 */
export async function connect(seat: Seat, options: ConnectOptions = {}): Promise<GameConnection> {
  const { signal } = options;
  signal?.throwIfAborted();
  const socket = open(seat, options);
  let admitted = false;
  let farewell: Farewell = { code: "dropped", reason: "the connection was lost" };
  // `ws` delivers several messages in one go, before the caller has the connection to answer on.
  let callerIsReady: Promise<unknown> = Promise.resolve();

  const closed = new Promise<Farewell>((resolve) => {
    socket.addEventListener("close", () => void callerIsReady.then(() => resolve(farewell)));
  });
  const connection: GameConnection = { closed, send: (data) => socket.send(data), close: () => socket.close() };

  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => {
      reject(signal?.reason);
      socket.close();
    });

    function note(notice: Notice): void {
      if (notice.type === "farewell") farewell = { code: notice.code, reason: notice.reason };
      if (notice.type !== "admitted") return;
      admitted = true;
      callerIsReady = new Promise((ready) => setTimeout(ready));
      stopListening();
      resolve(connection);
    }

    function deliver(data: Data): void {
      if (admitted) void callerIsReady.then(() => options.onMessage?.(data));
    }

    socket.addEventListener("open", () => socket.send(encodeHello(seat.seat)));
    socket.addEventListener("message", ({ data }: { data: string | ArrayBuffer }) => {
      const content = typeof data === "string" ? decodeServerText(data) : new Uint8Array(data);
      if (typeof content === "string" || content instanceof Uint8Array) deliver(content);
      else note(content);
    });
    socket.addEventListener("error", ({ message }: { message?: string }) => {
      if (message && farewell.code === "dropped") farewell = { code: "dropped", reason: message };
      // Not every implementation follows a failure to connect with "close".
      fail();
    });
    void closed.then(fail);

    function fail(): void {
      stopListening();
      reject(new BerthError(farewell.code, farewell.reason));
    }
  });
}

function open(seat: Seat, options: ConnectOptions): WebSocketLike {
  const Socket = options.WebSocket ?? globalThis.WebSocket;
  if (!Socket) throw new BerthError("invalid_argument", 'there is no global WebSocket; pass the one from "ws" as the option WebSocket');
  if (!seat.host) throw new BerthError("invalid_argument", "this seat has no address; a standalone matchmaker hosts nothing");
  const host = seat.dnsName || (seat.host.includes(":") ? `[${seat.host}]` : seat.host);
  const scheme = (options.tls ?? globalThis.location?.protocol === "https:") ? "wss" : "ws";
  const socket = new Socket(`${scheme}://${host}:${portOf(seat, options.port)}/`);
  socket.binaryType = "arraybuffer";
  return socket;
}
