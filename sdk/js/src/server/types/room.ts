import type { Address, Attributes, Data, Farewell, Open } from "../../shared/types.js";
import type { Match } from "./match.js";

/**
 * One session, as its server sees it. Its fields follow what Berth pushes.
 * Every call waits and tries again while Berth is away, until its signal aborts. A refusal is a `BerthError`.
 */
export interface Room {
  /** The session's id. */
  readonly id: string;
  readonly name: string;
  /** How many players it has room for. */
  readonly seats: number;
  readonly properties: Readonly<Record<string, string>>;
  readonly data: string;
  /** They have passed the fleet's allow-list, and include its defaults. */
  readonly options: Readonly<Record<string, string>>;
  /** Whether new seats can be reserved. */
  readonly joining: boolean;
  readonly server: ServerInfo;
  readonly match: Match;
  /** Who is connected now, by id. */
  readonly players: ReadonlyMap<string, Player>;
  /** Aborts when the session is over. Stop the game's timers with it. */
  readonly signal: AbortSignal;

  /** Sends to every connected player. */
  broadcast(data: Data): void;
  /** Lists who holds a seat now, connected or not, oldest seat first. */
  roster(signal?: AbortSignal): Promise<RosterEntry[]>;
  /** Frees a player's seat, keeps backfill from bringing them back, and disconnects them with `reason` (at most 256 bytes). */
  kick(playerId: string, reason: string, signal?: AbortSignal): Promise<Open<"removed" | "not_a_member">>;
  /** Allows or refuses new reservations. Seats that are already reserved stay valid. */
  setJoining(open: boolean, signal?: AbortSignal): Promise<void>;
  /**
   * Checks the seat that somebody presents over the game's own transport, and resolves once `join` has finished.
   *
   * @throws `BerthError` if they are turned away, after `connection.close` has been called with the same code.
   */
  admit(seat: string, connection: Connection): Promise<Player>;
}

/** Where a server runs. */
export interface ServerInfo extends Address {
  readonly id: string;
  readonly fleet: string;
}

/** The holder of a seat. It stays the same object when they reconnect. */
export interface Player {
  readonly id: string;
  /** `null` unless a matchmaker gave the seat. */
  readonly team: string | null;
  /** What the backend reserved the seat with. */
  readonly data: string;
  /** Whether they have been connected to this seat before. */
  readonly reconnected: boolean;
  /** Does nothing while they are not connected. */
  send(data: Data): void;
}

/** A seat that is held. */
export interface RosterEntry {
  readonly playerId: string;
  readonly team: string | null;
  /** `reserved` until the player has connected. */
  readonly state: Open<"reserved" | "active">;
  /** What the player was matched with. */
  readonly attributes: Attributes;
  /** What the backend reserved the seat with. */
  readonly data: string;
}

/** One player's link over the game's own transport. */
export interface Connection {
  /** Abort it when the link is lost. */
  readonly dropped: AbortSignal;
  /** The seat is valid, and `join` comes next. */
  admitted?(player: Player): void;
  send(data: Data): void;
  /** Tell the player why, if the transport can, and hang up. It is called at most once, and not after `dropped`. */
  close(farewell: Farewell): void;
}
