/** One of these strings, or one that a later version of Berth adds. */
export type Open<Known extends string> = Known | (string & {});

/** What a player is matched with, by the names of the rule set's `playerAttributes`. */
export type Attributes = Record<string, number | string | string[] | Record<string, number>>;

/** A message between a game and a player: text or bytes. */
export type Data = string | Uint8Array;

/** Where players reach a server. */
export interface Address {
  readonly region: string;
  readonly host: string;
  /** Empty unless the node has one. */
  readonly dnsName: string;
  /** The ports of the game's manifest, by name. */
  readonly ports: Readonly<Record<string, number>>;
}

/** Why a connection between a game and a player ended. */
export interface Farewell {
  /**
   * - `dropped`: the connection broke, or the player closed it.
   * - `replaced`: the player connected again.
   * - `kicked`: the game or a backend kicked the player.
   * - `removed`: the game reported `left` or `no_show`.
   * - `ended`: the session is over.
   * - `internal`: the game's `join` threw.
   *
   * A player who is turned away gets the cause instead, such as `seat_expired`.
   */
  readonly code: Open<"dropped" | "replaced" | "kicked" | "removed" | "ended" | "internal">;
  /** For the player to read. */
  readonly reason: string;
}
