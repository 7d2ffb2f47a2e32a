// What the tests share. e2e/typescript_linux_test.go runs them against a Berth that has test/berth.yaml.

import assert from "node:assert/strict";
import { EventEmitter, on } from "node:events";
import { after } from "node:test";
import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { BerthError, connect, createClient } from "@berth/sdk/client";
import { WebSocket } from "ws";

/** @import { ConnectOptions, GameConnection, Seat, Ticket } from "@berth/sdk/client" */

export const url = process.env.BERTH_URL ?? "";

/** What a failed test leaves open would keep the program from ending. @type {GameConnection[]} */
const connections = [];
after(() => connections.forEach((game) => game.close()));

/** Makes a call as the operator. @param {string} method @param {object} request @returns {Promise<any>} */
export async function operator(method, request) {
  const response = await fetch(`${url}/berth.v1.${method}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${process.env.BERTH_TOKEN}`, "Content-Type": "application/json", Connection: "close" },
    body: JSON.stringify(request),
  });
  const answer = await response.json();
  assert.ok(response.ok, `${method}: ${answer.message}`);
  return answer;
}

/** @param {string} player @param {object} [claims] @returns {Promise<string>} */
export async function mint(player, claims) {
  return (await operator("AccessService/CreateToken", { role: "player", player, ...claims })).secret;
}

/** @param {string} player @param {object} [claims] */
export async function signIn(player, claims) {
  return createClient({ url, token: await mint(player, claims) });
}

/** Seats another player beside one. @param {Seat} beside @param {string} player @returns {Promise<Seat>} */
export async function seatBeside(beside, player) {
  const { seats } = await operator("SessionService/ReserveSeats", { session: beside.session, players: [{ id: player }] });
  return { ...beside, player, seat: seats[0].id };
}

/** Waits until look gives want. @param {() => unknown} look @param {unknown} want */
export async function until(look, want) {
  const deadline = Date.now() + 30_000;
  let got = await look();
  for (; !isDeepStrictEqual(got, want) && Date.now() < deadline; got = await look()) await setTimeout(20);
  assert.deepEqual(got, want);
}

/** @param {string} code @param {Promise<unknown>} call */
export function refused(code, call) {
  return assert.rejects(call, { name: "BerthError", code });
}

/** Connects to echo.mjs. @param {Seat} seat @param {ConnectOptions} [options] */
export async function enter(seat, options) {
  const source = new EventEmitter();
  const messages = on(source, "message");
  const game = await connect(seat, { WebSocket, onMessage: (data) => source.emit("message", data), ...options });
  connections.push(game);
  void game.closed.then(({ code }) => source.emit("message", `closed: ${code}`));
  const next = async () => (await messages.next()).value[0];
  assert.equal(await next(), `hello ${seat.player}`);
  return {
    ...game,
    next,
    /** @param {string} name @param {unknown[]} args @returns {Promise<any>} */
    async call(name, ...args) {
      game.send(`!${name} ${JSON.stringify(args)}`);
      const { result, code } = JSON.parse(await next());
      if (code) throw new BerthError(code, name);
      return result;
    },
    /** Ends the session, which frees its server for the next test. */
    async end() {
      game.send("!end []");
      assert.equal((await game.closed).code, "ended");
      await until(async () => (await operator("SessionService/GetSession", { id: seat.session })).session.state, "ended");
    },
  };
}

/** Keeps what an `onUpdate` is told. */
export function recorder() {
  /** @type {Pick<Ticket, "id" | "state">[]} */
  const updates = [];
  return {
    /** @param {Pick<Ticket, "id" | "state">} update */
    onUpdate: (update) => void updates.push(update),
    states: () => updates.map(({ state }) => state).filter((state, i, all) => state !== all[i - 1]),
    ids: () => [...new Set(updates.map(({ id }) => id))],
    /** @param {string} state */
    async reached(state) {
      await until(() => updates.at(-1)?.state, state);
      return /** @type {Ticket} */ (updates.at(-1));
    },
  };
}
