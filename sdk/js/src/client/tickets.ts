import { timestampDate } from "@bufbuild/protobuf/wkt";
import type { CallOptions } from "@connectrpc/connect";
import type { Ticket as TicketMessage } from "../generated/berth/v1/matchmaking_pb.js";
import { addressOf } from "../shared/address.js";
import { isTooLate, randomKey } from "../shared/calls.js";
import { BerthError } from "../shared/error.js";
import type { Control } from "./control.js";
import { changesOnly, pursue, type Pursuit, stoppable } from "./pursue.js";
import type { FollowOptions, Matched, QueueOptions, Ticket, TicketHooks } from "./types/tickets.js";

export async function queue(control: Control, wish: QueueOptions): Promise<Matched> {
  const { matchmaker, attributes, latencies, party } = wish;
  const key = wish.key || randomKey();
  const players = attributes || latencies || party ? [{ id: "", attributes, latencies }, ...(party ?? [])] : [];
  const ticket = await awaitMatch(control, wish, {
    begin: async (options) => (await control.matchmaking.createTicket({ matchmaker, players, key }, options)).ticket,
    withdraw: (id, options) => control.matchmaking.cancelTicket({ id: id ?? key }, options),
  });
  return matchedOf(ticket, ticket.players[0]?.id);
}

export async function follow(control: Control, wish: FollowOptions): Promise<Matched> {
  return matchedOf(await awaitMatch(control, wish, { begin: (options) => findTicket(control, wish.ticket, options) }));
}

export async function answer(control: Control, ticket: Pick<Ticket, "id" | "match">, reject: boolean, signal?: AbortSignal): Promise<void> {
  await control.call((options) => control.matchmaking.acceptMatch({ ticket: ticket.id, match: ticket.match ?? "", reject }, options), signal);
}

async function findTicket(control: Control, id: string | undefined, options: CallOptions): Promise<TicketMessage | undefined> {
  if (!id) {
    const [live] = (await control.matchmaking.listTickets({ filter: { liveOnly: true } }, options)).tickets;
    // A ticket can be made and completed between two looks.
    const waiting = { filter: { state: "reserved" }, page: { newestFirst: true } };
    id = live?.id ?? (await control.sessions.listSeats(waiting, options)).seats.find((seat) => seat.ticket)?.ticket;
  }
  return id ? (await control.matchmaking.getTicket({ id }, options)).ticket : undefined;
}

function awaitMatch(
  control: Control,
  hooks: TicketHooks & { signal?: AbortSignal },
  source: Pick<Pursuit<TicketMessage>, "begin" | "withdraw">,
): Promise<TicketMessage> {
  return stoppable(hooks.signal, async (stop) => {
    const update = changesOnly((ticket: Ticket) => hooks.onUpdate?.(ticket), stop);
    const offers = watchOffers(control, hooks, stop);
    const pursuit: Pursuit<TicketMessage> = {
      ...source,
      success: "completed",
      async *watch(id, options) {
        for await (const { ticket } of control.matchmaking.watchTicket({ id }, options)) yield ticket;
      },
      seen(message) {
        update(ticketOf(message));
        offers(ticketOf(message));
      },
    };
    const final = await pursue(control, pursuit, stop.signal).finally(() => offers(undefined));
    if (final.state !== "completed") throw new BerthError(`ticket_${final.state}`, final.reason || `the ticket is ${final.state}`);
    return final;
  });
}

/** Returns what asks the hook once for each match that is offered, and sends its answer. */
function watchOffers(control: Control, hooks: TicketHooks, stop: AbortController): (ticket: Ticket | undefined) => void {
  let open: { match: string | null; withdrawn: AbortController } | undefined;

  async function ask(ticket: Ticket, withdrawn: AbortSignal): Promise<void> {
    try {
      const accepted = await hooks.onOffer?.(ticket, withdrawn);
      if (!stop.signal.aborted) await answer(control, ticket, !accepted, withdrawn).catch(ignoreIfLate);
    } catch (error) {
      if (!withdrawn.aborted) stop.abort(error);
    }
  }

  return (ticket) => {
    const offered = ticket?.state === "requires_acceptance" ? ticket : undefined;
    if (offered && open?.match === offered.match) return;
    open?.withdrawn.abort();
    open = undefined;
    if (!offered || !hooks.onOffer || stop.signal.aborted) return;
    open = { match: offered.match, withdrawn: new AbortController() };
    void ask(offered, open.withdrawn.signal);
  };
}

/** The watch tells what became of an offer that ended while its answer was on the way. */
function ignoreIfLate(error: unknown): void {
  if (!isTooLate(error)) throw error;
}

function ticketOf({ id, state, reason, matchmaker, players, match, teams, deadline }: TicketMessage): Ticket {
  return {
    id,
    state,
    reason,
    matchmaker,
    players: players.map(({ id, accepted }) => ({ id, accepted })),
    match: match || null,
    teams: teams.map(({ name, players }) => ({ name, players: players.map(({ id }) => ({ id })) })),
    deadline: deadline ? timestampDate(deadline) : null,
  };
}

function matchedOf(ticket: TicketMessage, creator = ""): Matched {
  const own = ticket.players.find(({ seat }) => seat);
  return {
    ...addressOf(ticket),
    session: ticket.session,
    player: own?.id ?? creator,
    seat: own?.seat ?? "",
    ticket: ticket.id,
    match: ticket.match,
    team: (own ?? ticket.players[0])?.team ?? "",
    teams: ticketOf(ticket).teams,
  };
}
