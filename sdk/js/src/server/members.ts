import type { Seat } from "../generated/berth/v1/session_pb.js";
import { BerthError } from "../shared/error.js";
import type { Data, Farewell } from "../shared/types.js";
import { onAbort } from "../shared/waiting.js";
import { guard } from "./guard.js";
import type { Connection, Player } from "./types/room.js";

/** What Members needs of its room. */
export interface Host {
  /** Asks Berth for the seat. The signal ends the waiting for Berth, but no call that is under way. */
  accept(seat: string, signal?: AbortSignal): Promise<Seat>;
  join(player: Player): unknown;
  leave(player: Player, farewell: Farewell): unknown;
}

interface Member {
  readonly seat: string;
  readonly player: Player & { reconnected: boolean };
  link?: { connection: Connection; arrival: number; stopListening: () => void };
}

const maxSeatChecks = 256;
const dropped: Farewell = { code: "dropped", reason: "the connection was lost" };
const replaced: Farewell = { code: "replaced", reason: "the player has connected again" };
const removed: Farewell = { code: "removed", reason: "the player no longer has this seat" };
const joinFailed: Farewell = { code: "internal", reason: "the game could not take the player" };

function refusal({ code, reason }: Farewell): BerthError {
  return new BerthError(code, reason);
}

function hangUp(connection: Connection, farewell: Farewell): void {
  if (!connection.dropped.aborted) void guard("closing a connection", () => connection.close(farewell));
}

/** The players who have been admitted to one session, and their connections. */
export class Members {
  readonly connected = new Map<string, Player>();
  readonly #host: Host;
  readonly #byPlayer = new Map<string, Member>();
  /** Reasons by seat. */
  readonly #kicks = new Map<string, string>();
  #arrivals = 0;
  #removals = 0;
  #seatChecks = 0;
  #closed?: Farewell;

  constructor(host: Host) {
    this.#host = host;
  }

  async admit(seatId: string, connection: Connection): Promise<Player> {
    const arrival = ++this.#arrivals;
    let member: Member;
    this.#seatChecks++;
    try {
      if (this.#seatChecks > maxSeatChecks) throw new BerthError("rate_limited", "too many seats are being checked");
      let seat: Seat | undefined;
      // The answer to a removal can overtake the answer to an earlier accept, so that one is asked for again.
      for (let removals = -1; !seat || removals !== this.#removals; ) {
        removals = this.#removals;
        this.#checkWelcome(seatId);
        seat = await this.#host.accept(seatId, seat ? undefined : connection.dropped);
      }
      this.#checkWelcome(seatId);
      member = this.#attach(seat, connection, arrival);
    } catch (error) {
      const cause = error instanceof BerthError ? error : refusal(dropped);
      hangUp(connection, { code: cause.code, reason: cause.message });
      throw cause;
    } finally {
      this.#seatChecks--;
    }
    return this.#join(member, connection);
  }

  /** Disconnects a player whose seat is gone. */
  remove(playerId: string, farewell = removed): void {
    this.#removals++;
    const member = this.#byPlayer.get(playerId);
    if (!member) return;
    this.#byPlayer.delete(playerId);
    this.#disconnect(member, farewell);
  }

  /** Goes by the seat, so that an old kick does not hit a player whom a backend has seated again. */
  noteKick(playerId: string, seat: string, reason: string): void {
    this.#kicks.set(seat, reason);
    if (this.#byPlayer.get(playerId)?.seat === seat) this.remove(playerId, { code: "kicked", reason });
  }

  /** Disconnects everybody without telling the game, and admits nobody from then on. */
  close(farewell: Farewell): void {
    this.#closed = farewell;
    for (const member of this.#byPlayer.values()) this.#detach(member, farewell);
  }

  #checkWelcome(seat: string): void {
    const kickReason = this.#kicks.get(seat);
    if (kickReason !== undefined) throw new BerthError("kicked", kickReason);
    if (this.#closed) throw new BerthError("session_not_active", this.#closed.reason);
  }

  #attach(seat: Seat, connection: Connection, arrival: number): Member {
    let member = this.#byPlayer.get(seat.player);
    if (member?.seat === seat.id) {
      if (member.link && (member.link.arrival > arrival || connection.dropped.aborted)) throw refusal(replaced);
      member.player.reconnected = true;
    } else {
      // To the game this is still the same player, and `leave` might make it report their new seat as left.
      if (member) this.#detach(member, replaced);
      member = newMember(seat);
      this.#byPlayer.set(seat.player, member);
    }
    this.#detach(member, replaced);
    member.link = { connection, arrival, stopListening: () => {} };
    this.connected.set(seat.player, member.player);
    return member;
  }

  /** Also a connection that dropped during its check joins and leaves: its seat is active, and only the game can free it. */
  async #join(member: Member, connection: Connection): Promise<Player> {
    const { player, link } = member;
    const joined = await guard("join", () => {
      connection.admitted?.(player);
      return this.#host.join(player);
    });
    if (link && member.link === link) {
      if (joined) link.stopListening = onAbort(connection.dropped, () => this.#disconnect(member, dropped));
      else this.#disconnect(member, joinFailed);
    }
    if (!joined) throw refusal(joinFailed);
    return player;
  }

  #disconnect(member: Member, farewell: Farewell): void {
    if (!member.link) return;
    this.#detach(member, farewell);
    void guard("leave", () => this.#host.leave(member.player, farewell));
  }

  #detach(member: Member, farewell: Farewell): void {
    const { link } = member;
    if (!link) return;
    member.link = undefined;
    this.connected.delete(member.player.id);
    link.stopListening();
    hangUp(link.connection, farewell);
  }
}

function newMember(seat: Seat): Member {
  const send = (data: Data): void => {
    const connection = member.link?.connection;
    if (connection && !connection.dropped.aborted) connection.send(data);
  };
  const member: Member = { seat: seat.id, player: { id: seat.player, team: seat.team || null, data: seat.data, reconnected: false, send } };
  return member;
}
