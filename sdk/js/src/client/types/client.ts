import type { Address } from "../../shared/types.js";
import type { SearchOptions, SearchPage, Session, Spawned, SpawnOptions } from "./sessions.js";
import type { FollowOptions, Matched, QueueOptions, Ticket } from "./tickets.js";

/** Where Berth is, and who is calling. */
export interface ClientOptions {
  /** Control's address, usually that of its `--public-listen`. */
  url: string;
  /** A player token, or a function that gets one. That is called at first, and again whenever Berth refuses the token. */
  token: string | (() => string | Promise<string>);
}

/**
 * One player's calls. A refusal is a `BerthError`.
 *
 * Each call carries on through an outage or a rate limit of up to two minutes, and then fails with `unavailable` or
 * `rate_limited`. A client that has never had an answer gives up after ten seconds.
 */
export interface Client {
  /**
   * Queues the player, with their party, and resolves once they have a match.
   *
   * @throws `BerthError` with the code `ticket_cancelled`, `ticket_timed_out` or `ticket_failed` if there is none.
   */
  queue(options: QueueOptions): Promise<Matched>;
  /** Is `queue` for a ticket that exists: the one that a party's leader made, or one from before a page was reloaded. */
  follow(options?: FollowOptions): Promise<Matched>;
  /** Accepts, for this player, the match that the ticket is offered. */
  accept(ticket: Pick<Ticket, "id" | "match">, signal?: AbortSignal): Promise<void>;
  /** Turns down the match that the ticket is offered. */
  reject(ticket: Pick<Ticket, "id" | "match">, signal?: AbortSignal): Promise<void>;
  /** Takes the whole party out of the queue. It is refused once the ticket is being placed. */
  cancel(ticket: Pick<Ticket, "id">, signal?: AbortSignal): Promise<void>;
  /**
   * Asks for a session, waits until its game has acknowledged it, and reserves the player's seat.
   *
   * @throws `BerthError` with the code `placement_aborted`, `placement_timed_out` or `placement_failed` if there is none.
   */
  spawn(options: SpawnOptions): Promise<Spawned>;
  /** Lists the live sessions that the player asked for or holds a seat in. */
  listSessions(options?: { fleet?: string; signal?: AbortSignal }): Promise<Session[]>;
  /**
   * Returns a page of a fleet's active sessions, whoever asked for them.
   *
   * @throws `BerthError` with the code `forbidden` if the fleet has `browser: off`.
   */
  search(options: SearchOptions): Promise<SearchPage>;
  /**
   * Returns the player's seat in a session. If they have none it reserves one: in a session that they asked for and,
   * if the fleet has `browser: join`, in any that no matchmaker made.
   */
  reserve(session: Pick<Session, "id">, signal?: AbortSignal): Promise<Seat>;
}

/** A player's way into a session: all that `connect` needs. */
export interface Seat extends Address {
  readonly session: string;
  readonly player: string;
  /** What to present to the game. It is a secret of this player. */
  readonly seat: string;
}
