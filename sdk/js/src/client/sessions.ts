import type { Placement as PlacementMessage } from "../generated/berth/v1/placement_pb.js";
import type { Seat as SeatMessage, Session as SessionMessage } from "../generated/berth/v1/session_pb.js";
import { addressOf } from "../shared/address.js";
import { randomKey } from "../shared/calls.js";
import { BerthError } from "../shared/error.js";
import type { Control } from "./control.js";
import { changesOnly, pursue, type Pursuit, stoppable } from "./pursue.js";
import type { Seat } from "./types/client.js";
import type { Listing, Placement, SearchOptions, SearchPage, Session, Spawned, SpawnOptions } from "./types/sessions.js";

export async function spawn(control: Control, wish: SpawnOptions): Promise<Spawned> {
  const placement = await place(control, wish);
  const { session, player, finalizationData } = placement;
  if (placement.state !== "fulfilled") {
    throw new BerthError(`placement_${placement.state}`, placement.reason || `the placement is ${placement.state}`);
  }
  return { ...addressOf(placement), session, player, seat: (await reserveSeat(control, session)).id, finalizationData };
}

function place(control: Control, wish: SpawnOptions): Promise<PlacementMessage> {
  const { fleet, region, options, name, seats, properties, data } = wish;
  const latencies = Object.entries(wish.latencies ?? {}).map(([region, milliseconds]) => ({ region, milliseconds }));
  const request = { fleet, region, latencies, options, name, seats, properties, data, key: wish.key || randomKey() };
  return stoppable(wish.signal, (stop) => {
    const update = changesOnly((placement: Placement) => wish.onUpdate?.(placement), stop);
    const pursuit: Pursuit<PlacementMessage> = {
      success: "fulfilled",
      begin: async (call) => (await control.placements.createPlacement(request, call)).placement,
      async *watch(id, call) {
        for await (const { placement } of control.placements.watchPlacement({ id }, call)) yield placement;
      },
      seen: ({ id, state, reason }) => update({ id, state, reason }),
      withdraw: async (id, call) => id && control.placements.abortPlacement({ id }, call),
    };
    return pursue(control, pursuit, stop.signal);
  });
}

export async function reserve(control: Control, { id }: Pick<Session, "id">, signal?: AbortSignal): Promise<Seat> {
  const request = { session: id, filter: { liveOnly: true } };
  const [held] = (await control.call((options) => control.sessions.listSeats(request, options), signal)).seats;
  const seat = held ?? (await reserveSeat(control, id, signal));
  const { session } = await control.call((options) => control.sessions.getSession({ id }, options), signal);
  if (!session) throw new BerthError("internal", "the session was not returned");
  return { ...addressOf(session), session: session.id, player: seat.player, seat: seat.id };
}

async function reserveSeat(control: Control, session: string, signal?: AbortSignal): Promise<SeatMessage> {
  // An empty id stands for the token's player.
  const request = { session, players: [{ id: "" }], key: randomKey() };
  const [seat] = (await control.call((options) => control.sessions.reserveSeats(request, options), signal)).seats;
  if (!seat) throw new BerthError("internal", "the seat was reserved but not returned");
  return seat;
}

export async function search(control: Control, wish: SearchOptions): Promise<SearchPage> {
  const { fleet, region, filter, sort } = wish;
  const request = { fleet, region, filter, sort, page: { size: wish.pageSize, token: wish.pageToken ?? "" } };
  const page = await control.call((options) => control.sessions.searchSessions(request, options), wish.signal);
  return { sessions: page.sessions.map(listingOf), nextPageToken: page.nextPageToken || null };
}

export async function listSessions(control: Control, fleet?: string, signal?: AbortSignal): Promise<Session[]> {
  const byId = new Map<string, Session>();
  let token = "";
  do {
    const request = { fleet, filter: { liveOnly: true }, page: { token } };
    const page = await control.call((options) => control.sessions.listSessions(request, options), signal);
    for (const session of page.sessions) byId.set(session.id, sessionOf(session));
    token = page.nextPageToken;
  } while (token);
  return [...byId.values()];
}

function listingOf({ id, fleet, region, name, seats, takenSeats, properties, joinPolicy }: SessionMessage): Listing {
  return { id, fleet, region, name, seats, takenSeats, joining: joinPolicy === "accept_all", properties };
}

function sessionOf(message: SessionMessage): Session {
  const { state, player, match } = message;
  return { ...listingOf(message), ...addressOf(message), state, player: player || null, match: match || null };
}
