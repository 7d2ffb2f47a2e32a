import type { Data, Farewell } from "../../shared/types.js";
import type { Player, Room } from "./room.js";

/**
 * A game. Every handler may be async. What one throws or rejects with is written to standard error, and the server
 * goes on, except where a handler says otherwise.
 */
export interface ServerDefinition {
  /**
   * A session begins. Players can come once this has finished, which must be within the fleet's `ackTimeout`.
   * Strings that it returns go to whoever asked for the session. If it throws, `defineServer` rejects.
   */
  start?(room: Room): void | Record<string, string> | Promise<void | Record<string, string>>;
  /**
   * A player has presented a valid seat, and Berth knows that they are connected. It is called for each connection, so
   * again for a player who reconnects. Their messages wait until it has finished. If it throws, they are disconnected.
   */
  join?(room: Room, player: Player): unknown;
  /** A player has sent a WebSocket message. While 16 calls for one player are unfinished, their further messages wait. */
  message?(room: Room, player: Player, data: Data): unknown;
  /**
   * A player is no longer connected. Unless the code is `kicked` or `removed` they keep their seat, until the game
   * reports that they have `left`. It is not called for a replaced connection, nor at the end of the session.
   */
  leave?(room: Room, player: Player, farewell: Farewell): unknown;
  /** The session's settings, the match's teams or its backfill have changed. */
  update?(room: Room): unknown;
  /**
   * The server is going to be stopped while it has a session. The session ends when this has finished, at once without
   * a handler, and at the latest a second before `termination.time`.
   */
  terminate?(room: Room, termination: Termination): unknown;
  /** Asked at intervals. Three failures in a row, or no answer for the game's `health.timeout`, stop the server. */
  health?(): boolean | Promise<boolean>;
  /** `false` opens no port: the game has a transport of its own, and calls `room.admit`. */
  websocket?: WebSocketOptions | false;
}

/** How a server takes WebSockets. */
export interface WebSocketOptions {
  /** The name of a TCP port of the manifest. The default is `game`, or else the first by name. */
  port?: string;
  /** The IP address to listen on. The default is the one that the agent gives its games. */
  bind?: string;
  /** Serves `wss` with the node's certificate for games. */
  tls?: boolean;
  /** A player who sends a longer message is dropped. The default is 64 KiB. */
  maxMessageBytes?: number;
  /** A player with more than this waiting to be sent to them is dropped. The default is 4 MiB. */
  maxBacklogBytes?: number;
  /** The time from connecting to presenting a seat. The default is 10 seconds. */
  seatTimeoutMs?: number;
  /** How many sockets may be open without being admitted. One more drops the oldest. The default is 256. */
  maxUnadmitted?: number;
}

/** Why and when a server is stopped. */
export interface Termination {
  /** Such as `drain`, `requested` or `scale_down`. Later versions may add causes. */
  readonly cause: string;
  readonly message: string;
  /** When the process is killed if it still runs. */
  readonly time: Date;
}
