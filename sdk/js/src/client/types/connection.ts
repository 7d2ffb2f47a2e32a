import type { Data, Farewell } from "../../shared/types.js";

/** How to reach a game, and what to do with its messages. */
export interface ConnectOptions {
  /** Gets each message of the game, never before the code that awaits `connect` has gone on. */
  onMessage?(data: Data): void;
  /** The name of the game's port. The default is `game`, or else the first by name. */
  port?: string;
  /** Uses `wss`. The default is true on a page that was loaded over HTTPS. */
  tls?: boolean;
  /** The default is the global one, which Node has from version 22. Before that, pass the one from `ws`. */
  WebSocket?: new (url: string) => WebSocketLike;
  /** Gives up connecting. It has no effect on a connection that is open. */
  signal?: AbortSignal;
}

/** An admitted player's WebSocket. */
export interface GameConnection {
  /** Resolves when the connection has ended, after its last message. */
  readonly closed: Promise<Farewell>;
  /** Does nothing once the connection has ended. */
  send(data: Data): void;
  /** Hangs up. The player keeps the seat until the game frees it. */
  close(): void;
}

/** What `connect` uses of a WebSocket. The browser's and that of `ws` both fit. */
export interface WebSocketLike {
  binaryType: string;
  send(data: any): void;
  close(): void;
  addEventListener(type: "open" | "message" | "error" | "close", listener: (event: any) => void): void;
}
