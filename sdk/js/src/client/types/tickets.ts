import type { Attributes, Open } from "../../shared/types.js";
import type { Seat } from "./client.js";

/** A party's place in a queue. */
export interface Ticket {
  readonly id: string;
  readonly state: Open<"searching" | "requires_acceptance" | "placing" | "completed" | "cancelled" | "timed_out" | "failed">;
  /** Why it is in this state, for a person to read. It may be empty. */
  readonly reason: string;
  readonly matchmaker: string;
  readonly players: readonly { readonly id: string; readonly accepted: boolean }[];
  /** The match that it is offered, or is in. */
  readonly match: string | null;
  readonly teams: readonly Team[];
  /** When the search, or the time to accept, is over. */
  readonly deadline: Date | null;
}

/** A team of the rule set. */
export interface Team {
  readonly name: string;
  readonly players: readonly { readonly id: string }[];
}

/**
 * A match, and the player's seat in it. A standalone matchmaker hosts nothing, and leaves `session`, `seat` and the
 * address empty, but for the region. After `follow` it also leaves `player` empty.
 */
export interface Matched extends Seat {
  readonly ticket: string;
  readonly match: string;
  /** The name of the player's team. */
  readonly team: string;
  readonly teams: readonly Team[];
}

/** What a player hears while they wait. A hook that throws has the effect of the signal, with its error as the reason. */
export interface TicketHooks {
  /** Gets the ticket at first, and after each change. */
  onUpdate?(ticket: Ticket): void;
  /**
   * Says whether the player accepts a match. `withdrawn` aborts when the answer no longer matters.
   * Without this hook, answer with `accept` or `reject`.
   */
  onOffer?(ticket: Ticket, withdrawn: AbortSignal): boolean | Promise<boolean>;
}

/** What to queue for. The token gives the attributes and the party, unless the matchmaker lets clients set them. */
export interface QueueOptions extends TicketHooks {
  matchmaker: string;
  /** The player's own, among the matchmaker's `clientAttributes`. */
  attributes?: Attributes;
  /** The player's own, in milliseconds by region. */
  latencies?: Record<string, number>;
  /** The others who queue along. Without any, the token's whole party does. */
  party?: readonly { id: string; attributes?: Attributes; latencies?: Record<string, number> }[];
  /** The same key gives the same ticket. The default is a random one. */
  key?: string;
  /**
   * Cancels the ticket, and then rejects with the signal's reason.
   * A ticket that is being placed cannot be cancelled, so the call may still resolve.
   */
  signal?: AbortSignal;
}

/** Which ticket to follow. */
export interface FollowOptions extends TicketHooks {
  /** Its id. The default is the player's live ticket, or the one whose seat awaits them. If there is neither, the call waits for one. */
  ticket?: string;
  /** Stops following, and leaves the ticket as it is. */
  signal?: AbortSignal;
}
