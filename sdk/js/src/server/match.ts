import type { BackfillState as BackfillMessage } from "../generated/berth/v1/matchmaking_pb.js";
import type { Assignment } from "../generated/berth/v1/serversdk_pb.js";
import { randomKey } from "../shared/calls.js";
import type { Attributes } from "../shared/types.js";
import type { Agent } from "./agent.js";
import type { Members } from "./members.js";
import type { BackfillState, Match, PlayerReport, PlayerReportResult, Team } from "./types/match.js";

/** What a match needs of its room. */
export interface Session {
  readonly agent: Agent;
  readonly members: Members;
  assignment(): Assignment;
  isOver(): boolean;
  close(): void;
}

function backfillOf(state: BackfillMessage | undefined): BackfillState {
  return { open: state?.open ?? false, seats: state?.seats ?? null };
}

export function createMatch({ agent, members, assignment, isOver, close }: Session): Match {
  const session = assignment().id;
  return {
    get id(): string | null {
      return assignment().match?.id ?? null;
    },
    get matchmaker(): string | null {
      return assignment().match?.matchmaker ?? null;
    },
    get teams(): Team[] {
      return (assignment().match?.teams ?? []).map(({ name, players }) => ({
        name,
        players: players.map(({ id, attributes = {} }) => ({ id, attributes: attributes as Attributes })),
      }));
    },
    get backfill(): BackfillState | null {
      const state = assignment().match?.backfill;
      return state ? backfillOf(state) : null;
    },

    async setBackfill({ open, seats }, signal): Promise<BackfillState> {
      const request = { session, open, seats, key: randomKey() };
      return backfillOf((await agent.call((service) => service.setBackfill(request, { signal }), signal)).state);
    },

    async reportPlayers(reports: readonly PlayerReport[], signal): Promise<PlayerReportResult[]> {
      const request = { session, reports: reports.map(({ playerId, state }) => ({ player: playerId, state })), key: randomKey() };
      const { outcomes } = await agent.call((service) => service.reportPlayers(request, { signal }), signal);
      for (const { player, state } of request.reports) {
        if (state !== "connected") members.remove(player);
      }
      return outcomes.map(({ player, outcome }) => ({ playerId: player, outcome }));
    },

    async end(signal): Promise<string> {
      // The agent forgets a session once it has the next, and would refuse.
      if (isOver()) return "already_ended";
      try {
        const { outcome } = await agent.call((service) => service.endOwnSession({ session }, { signal }), signal);
        close();
        return outcome;
      } catch {
        if (isOver()) return "already_ended";
        return signal?.aborted ? "failed" : "refused";
      }
    },
  };
}
