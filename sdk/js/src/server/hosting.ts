import { EventEmitter, once } from "node:events";
import { durationMs, timestampDate } from "@bufbuild/protobuf/wkt";
import type { Assignment, WatchResponse } from "../generated/berth/v1/serversdk_pb.js";
import { addressOf } from "../shared/address.js";
import { sleep } from "../shared/waiting.js";
import { Agent } from "./agent.js";
import { guard } from "./guard.js";
import { listen } from "./listener.js";
import { type HostedRoom, hostRoom } from "./room.js";
import type { ServerDefinition, Termination } from "./types/definition.js";
import type { ServerInfo } from "./types/room.js";

/** The time that is kept back before a kill, for saying goodbye to the players and to Berth. */
const farewellMs = 1000;

/** The life of one server process. */
export class Hosting {
  readonly #game: ServerDefinition;
  readonly #agent = new Agent();
  readonly #changes = new EventEmitter();
  readonly #finished = new AbortController();
  #view?: WatchResponse;
  #termination?: Termination;
  #hosted?: HostedRoom;
  #failure?: { error: unknown };

  constructor(game: ServerDefinition) {
    this.#game = game;
  }

  async run(): Promise<Termination> {
    let stopListening: (() => Promise<void>) | undefined;
    try {
      this.#inBackground(this.#agent.watch((view) => this.#see(view)));
      const view = await this.#until(() => this.#view);
      const server: ServerInfo = { id: view.server, fleet: view.fleet, ...addressOf(view) };
      this.#inBackground(this.#reportHealth());
      if (this.#game.websocket !== false) {
        stopListening = await listen(this.#game, this.#agent, server, () => this.#hosted?.room);
      }
      while (!this.#termination) await this.#hostNext(server);
      await this.#agent.call((service) => service.ending({}));
      return this.#termination;
    } finally {
      this.#hosted?.close();
      this.#finished.abort();
      this.#agent.close();
      await stopListening?.();
    }
  }

  async #hostNext(server: ServerInfo): Promise<void> {
    await this.#agent.call((service) => service.ready({}));
    await this.#until(() => this.#termination ?? this.#newAssignment());
    const assignment = this.#newAssignment();
    if (assignment && !this.#termination) await this.#host(server, assignment);
  }

  async #host(server: ServerInfo, assignment: Assignment): Promise<void> {
    const hosted = (this.#hosted = hostRoom(this.#game, this.#agent, server, assignment));
    const { room } = hosted;
    room.signal.addEventListener("abort", () => this.#changes.emit("change"));
    this.#inBackground(hosted.start());
    await this.#until(() => room.signal.aborted || this.#termination);
    const termination = this.#termination;
    if (!termination || room.signal.aborted) return;

    const close = (): void => hosted.close(`the server is being stopped (${termination.cause})`);
    void guard("terminate", () => this.#game.terminate?.(room, termination)).then(close);
    // Polled, because the time can come closer, and can be further off than a timer reaches.
    const deadline = setInterval(() => {
      if (Date.now() + farewellMs >= (this.#termination ?? termination).time.getTime()) close();
    }, 100);
    await this.#until(() => room.signal.aborted).finally(() => clearInterval(deadline));
  }

  #newAssignment(): Assignment | undefined {
    const assignment = this.#view?.session;
    return assignment?.id === this.#hosted?.room.id ? undefined : assignment;
  }

  #see(view: WatchResponse): void {
    this.#view = view;
    if (view.termination) {
      const { cause, message, time } = view.termination;
      this.#termination = { cause, message, time: time ? timestampDate(time) : new Date() };
    }
    if (view.session && view.session.id === this.#hosted?.room.id) this.#hosted.update(view.session);
    else this.#hosted?.close();
    this.#changes.emit("change");
  }

  async #reportHealth(): Promise<never> {
    for (;;) {
      const interval = this.#view?.healthInterval;
      await sleep(interval ? durationMs(interval) : 1000, this.#finished.signal);
      let healthy = false;
      await guard("health", async () => (healthy = !this.#game.health || Boolean(await this.#game.health())));
      await this.#agent.call((service) => service.reportHealth({ healthy }));
    }
  }

  /** The failure of work ends the server. */
  #inBackground(work: Promise<unknown>): void {
    work.catch((error: unknown) => {
      this.#failure ??= { error };
      this.#changes.emit("change");
    });
  }

  async #until<Value>(look: () => Value | undefined | false): Promise<Value> {
    for (;;) {
      if (this.#failure) throw this.#failure.error;
      const value = look();
      if (value) return value;
      await once(this.#changes, "change");
    }
  }
}
