import type { Attributes, Open } from "../../shared/types.js";

/** What is played in a room. A session that no matchmaker made has one too, without an id or teams. */
export interface Match {
  readonly id: string | null;
  readonly matchmaker: string | null;
  /** Follows the seats: newcomers are added, and leavers and no-shows taken out. */
  readonly teams: readonly Team[];
  /** `null` without automatic backfill. */
  readonly backfill: BackfillState | null;

  /**
   * Stops or restarts automatic backfill. Closing turns away nobody who already has a seat.
   * `seats`, with `open: true`, is the most newcomers still wanted; without it every free seat is filled.
   *
   * @throws `BerthError` with the code `backfill_not_enabled` in a session without automatic backfill.
   */
  setBackfill(options: { open: boolean; seats?: number }, signal?: AbortSignal): Promise<BackfillState>;
  /**
   * Reports on 1 to 32 players, and returns their outcomes in the same order.
   * `left` and `no_show` free the seat for good, and disconnect a player who is still there.
   */
  reportPlayers(reports: readonly PlayerReport[], signal?: AbortSignal): Promise<PlayerReportResult[]>;
  /**
   * Ends the session and disconnects its players. The server then waits for its next one.
   * It never throws: `refused` is Berth's answer, and `failed` means that the signal aborted before any answer.
   */
  end(signal?: AbortSignal): Promise<Open<"ok" | "already_ended" | "refused" | "failed">>;
}

/** A team of the rule set, with those who hold its seats. */
export interface Team {
  readonly name: string;
  readonly players: readonly { readonly id: string; readonly attributes: Attributes }[];
}

/** Whether a match takes players from the queue. */
export interface BackfillState {
  readonly open: boolean;
  /** The most newcomers still wanted, which falls as seats fill. `null` means one for each free seat. */
  readonly seats: number | null;
}

/** What a game says of one player. `defineServer` reports `connected` by itself. */
export interface PlayerReport {
  readonly playerId: string;
  readonly state: "connected" | "no_show" | "left";
}

/** What came of one report. */
export interface PlayerReportResult {
  readonly playerId: string;
  readonly outcome: Open<"recorded" | "removed" | "not_a_member">;
}
