import type { Address, Open } from "../../shared/types.js";
import type { Seat } from "./client.js";

/** What session to ask for. */
export interface SpawnOptions {
  /** A fleet or an alias. */
  fleet: string;
  /** With neither a region nor latencies, any region will do. */
  region?: string;
  /** Milliseconds by region. The nearest region that has room is taken. */
  latencies?: Record<string, number>;
  /** For the process. Only what the fleet's manifest allows. */
  options?: Record<string, string>;
  name?: string;
  /** The default is the fleet's, which is also the most. */
  seats?: number;
  properties?: Record<string, string>;
  /** Passed to the game as it is. */
  data?: string;
  /** The same key gives the same session. The default is a random one. */
  key?: string;
  /** Gets the placement at first, and after each change. If it throws, the placement is aborted. */
  onUpdate?(placement: Placement): void;
  /** Aborts the placement, and then rejects with the signal's reason. If that comes too late, the call still resolves. */
  signal?: AbortSignal;
}

/** A request for a session. */
export interface Placement {
  readonly id: string;
  readonly state: Open<"pending" | "starting" | "activating" | "fulfilled" | "aborted" | "timed_out" | "failed">;
  /** Why it is in this state, for a person to read. It may be empty. */
  readonly reason: string;
}

/** A new session, and the player's seat in it. */
export interface Spawned extends Seat {
  /** What the game gave with its acknowledgement, such as a password. */
  readonly finalizationData: Readonly<Record<string, string>>;
}

/** Which sessions to find. The expressions are GameLift's. */
export interface SearchOptions {
  /** A fleet or an alias. */
  fleet: string;
  /** The default is every region. */
  region?: string;
  /** Such as `hasAvailablePlayerSessions = true AND gameSessionProperties.map = 'dm1'`. */
  filter?: string;
  /** Such as `playerSessionCount DESC`. The default is oldest first. */
  sort?: string;
  /** At most 1,000. The default is 100. */
  pageSize?: number;
  /** From the page before, of the same search. */
  pageToken?: string | null;
  signal?: AbortSignal;
}

/** A part of what a search finds. */
export interface SearchPage {
  readonly sessions: readonly Listing[];
  /** `null` on the last page. */
  readonly nextPageToken: string | null;
}

/** What any player may know of a session. Its address comes with a seat. */
export interface Listing {
  readonly id: string;
  readonly fleet: string;
  readonly region: string;
  readonly name: string;
  readonly seats: number;
  /** Reserved and active seats. */
  readonly takenSeats: number;
  /** Whether new seats can be reserved. */
  readonly joining: boolean;
  readonly properties: Readonly<Record<string, string>>;
}

/** One match on one server. */
export interface Session extends Listing, Address {
  readonly state: Open<"activating" | "active" | "ending">;
  /** The player who asked for it, if one did. */
  readonly player: string | null;
  /** Set if a matchmaker made it. */
  readonly match: string | null;
}
