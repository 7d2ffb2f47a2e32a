import { setMaxListeners } from "node:events";
import { equals } from "@bufbuild/protobuf";
import { type Assignment, AssignmentSchema } from "../generated/berth/v1/serversdk_pb.js";
import type { Seat } from "../generated/berth/v1/session_pb.js";
import { hasCode, randomKey } from "../shared/calls.js";
import { BerthError } from "../shared/error.js";
import type { Attributes, Data } from "../shared/types.js";
import type { Agent } from "./agent.js";
import { guard } from "./guard.js";
import { createMatch } from "./match.js";
import { Members } from "./members.js";
import type { ServerDefinition } from "./types/definition.js";
import type { Room, RosterEntry, ServerInfo } from "./types/room.js";

/** A room, with the controls that are not the game's. */
export interface HostedRoom {
  readonly room: Room;
  /** Runs the game's `start`, and acknowledges the session. */
  start(): Promise<void>;
  update(assignment: Assignment): void;
  close(reason?: string): void;
}

export function hostRoom(game: ServerDefinition, agent: Agent, server: ServerInfo, first: Assignment): HostedRoom {
  const session = first.id;
  const over = new AbortController();
  setMaxListeners(0, over.signal);
  let assignment = first;
  let started = false;

  const members = new Members({
    async accept(seatId, signal): Promise<Seat> {
      if (!started) throw new BerthError("session_not_active", "the session has not started");
      const { seat } = await agent.call((service) => service.acceptPlayer({ session, seat: seatId }), signal);
      if (!seat) throw new BerthError("internal", "the seat was accepted but not returned");
      return seat;
    },
    join: (player) => game.join?.(room, player),
    leave: (player, farewell) => game.leave?.(room, player, farewell),
  });

  function close(reason = "the session has ended"): void {
    if (over.signal.aborted) return;
    over.abort();
    members.close({ code: "ended", reason });
  }

  const room: Room = {
    id: session,
    server,
    match: createMatch({ agent, members, assignment: () => assignment, isOver: () => over.signal.aborted, close }),
    players: members.connected,
    signal: over.signal,
    get name(): string {
      return assignment.name;
    },
    get seats(): number {
      return assignment.seats;
    },
    get properties(): Record<string, string> {
      return assignment.properties;
    },
    get data(): string {
      return assignment.data;
    },
    get options(): Record<string, string> {
      return assignment.options;
    },
    get joining(): boolean {
      return !assignment.closed;
    },

    admit: (seat, connection) => members.admit(seat, connection),

    broadcast(data: Data): void {
      for (const player of members.connected.values()) player.send(data);
    },

    async roster(signal): Promise<RosterEntry[]> {
      const { entries } = await agent.call((service) => service.getRoster({ session }, { signal }), signal);
      return entries.flatMap(({ seat, attributes = {} }) =>
        seat ? { playerId: seat.player, team: seat.team || null, state: seat.state, attributes: attributes as Attributes, data: seat.data } : [],
      );
    },

    async kick(playerId, reason, signal): Promise<string> {
      const request = { session, player: playerId, reason, key: randomKey() };
      const { outcome } = await agent.call((service) => service.kick(request, { signal }), signal);
      members.remove(playerId, { code: "kicked", reason });
      return outcome;
    },

    async setJoining(open, signal): Promise<void> {
      await agent.call((service) => service.setJoining({ session, open }, { signal }), signal);
    },
  };

  function announceChange(since: Assignment): void {
    if (started && !over.signal.aborted && !equals(AssignmentSchema, since, assignment)) {
      void guard("update", () => game.update?.(room));
    }
  }

  return {
    room,
    close,

    async start(): Promise<void> {
      try {
        const data = (await game.start?.(room)) ?? {};
        started = true;
        announceChange(first);
        await agent.call((service) => service.finalize({ session, data }));
      } catch (error) {
        // A session that was given up meanwhile is withdrawn from the view, which closes the room.
        const givenUp = over.signal.aborted || hasCode(error, "session_not_active");
        if (!givenUp) throw error;
      }
    },

    update(next: Assignment): void {
      const before = assignment;
      assignment = next;
      for (const { player, seat, reason } of next.kicks) members.noteKick(player, seat, reason);
      announceChange(before);
    },
  };
}
