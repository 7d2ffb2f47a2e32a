import type { RawData, WebSocket } from "ws";
import { decodeHello, encodeData, encodeNotice } from "../shared/frames.js";
import type { Data, Farewell } from "../shared/types.js";
import { guard } from "./guard.js";
import { Inbox } from "./inbox.js";
import type { ServerDefinition } from "./types/definition.js";
import type { Connection, Player, Room } from "./types/room.js";

export interface SocketContext {
  readonly game: ServerDefinition;
  readonly maxBacklogBytes: number;
  currentRoom(): Room | undefined;
  /** The socket has shown a seat, valid or not. */
  presented(): void;
  admitted(): void;
}

const pingIntervalMs = 15_000;
const closingMs = 2000;
const farewellStatus = 4000;

/** Takes one WebSocket from its hello to its end. */
export function serveSocket(socket: WebSocket, context: SocketContext): void {
  const dropped = new AbortController();
  let receive: (data: Data) => void = present;
  let heard = true;
  let closing: NodeJS.Timeout | undefined;

  const pings = setInterval(() => {
    if (!heard && !socket.isPaused) return socket.terminate();
    heard = false;
    socket.ping();
  }, pingIntervalMs);

  function dropIfBehind(): void {
    if (socket.bufferedAmount > context.maxBacklogBytes) socket.terminate();
  }

  function finish(): void {
    closing ??= setTimeout(() => socket.terminate(), closingMs);
    socket.resume();
  }

  function close(farewell: Farewell): void {
    socket.send(encodeNotice({ type: "farewell", ...farewell }));
    socket.close(farewellStatus);
    finish();
  }

  function send(data: Data): void {
    dropIfBehind();
    socket.send(encodeData(data));
  }

  function present(hello: Data): void {
    const seat = typeof hello === "string" ? decodeHello(hello) : undefined;
    const room = context.currentRoom();
    if (seat === undefined) return close({ code: "invalid_argument", reason: 'the first message must be {"seat": "..."}' });
    if (!room) return close({ code: "session_not_active", reason: "the server has no session" });
    context.presented();
    receive = () => close({ code: "invalid_argument", reason: "a message came before the seat was accepted" });
    void enter(room, seat);
  }

  async function enter(room: Room, seat: string): Promise<void> {
    const inbox = new Inbox(socket);
    const admitted = (player: Player): void => {
      context.admitted();
      socket.send(encodeNotice({ type: "admitted", player: player.id }));
      receive = (data) => inbox.add(data);
    };
    const connection: Connection = { dropped: dropped.signal, admitted, send, close };
    const player = await room.admit(seat, connection).catch(() => undefined); // close has told the player why
    if (!player) return;
    inbox.open((data) => guard("message", () => closing || dropped.signal.aborted || context.game.message?.(room, player, data)));
  }

  socket.on("message", (raw: RawData, isBinary: boolean) => {
    heard = true;
    if (!closing) receive(isBinary ? (raw as Buffer) : raw.toString());
  });
  socket.on("pong", () => (heard = true));
  socket.on("ping", dropIfBehind);
  // A frame that breaks the protocol or the size limit, which ws answers with a close frame.
  socket.on("error", finish);
  socket.on("close", () => {
    clearInterval(pings);
    clearTimeout(closing);
    dropped.abort();
  });
}
