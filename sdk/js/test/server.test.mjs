import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createConnection } from "node:net";
import { test } from "node:test";
import { defineServer } from "@berth/sdk/server";
import { WebSocket } from "ws";
import { enter, operator, refused, seatBeside, signIn, until } from "./rig.mjs";

/** @param {string} player @param {Partial<import("@berth/sdk/client").SpawnOptions>} [wish] */
async function host(player, wish) {
  const seat = await (await signIn(player)).spawn({ fleet: "echo", ...wish });
  return { seat, game: await enter(seat) };
}

/** Opens a socket that says nothing. @param {import("@berth/sdk/client").Seat} at */
const idle = (at) => createConnection(at.ports.game ?? 0, at.host).on("error", () => {}).resume();
/** @param {string} id */
const seatState = async (id) => (await operator("SessionService/GetSeat", { id })).seat.state;
/** @param {string} id */
const serverRecord = async (id) => (await operator("ServerService/GetServer", { id })).server;

test("a program that Berth did not start is told so", () => refused("not_hosted", defineServer({})));

test("a server hosts one session after another, and carries text and bytes", async () => {
  const { seat, game } = await host("ada", { name: "first", seats: 3, properties: { mode: "duel" }, data: "notes" });
  const { server, ...settings } = await game.call("room");
  assert.deepEqual(settings, { name: "first", seats: 3, properties: { mode: "duel" }, data: "notes", joining: true });
  assert.deepEqual(seat.finalizationData, { password: "sesame" });
  assert.equal(await seatState(seat.seat), "active");
  for (const data of ["text", "", '\0{"type":"farewell"}', new Uint8Array([0, 1, 255])]) {
    game.send(data);
    assert.deepEqual(await game.next(), data);
  }
  const flood = Array.from({ length: 500 }, (_, i) => String(i));
  for (const text of flood) game.send(text);
  for (const text of flood) assert.equal(await game.next(), text);
  assert.deepEqual(await game.call("match"), { id: null, matchmaker: null, teams: [], backfill: null });
  await refused("backfill_not_enabled", game.call("backfill", { open: false }));
  await game.call("joining", false);
  await until(async () => (await game.call("room")).joining, false);
  assert.equal(await game.call("endTooLate"), "failed");
  await game.end();
  await refused("session_not_active", enter(seat));

  await until(async () => (await serverRecord(server)).state, "ready");
  const next = await host("ada");
  assert.equal((await next.game.call("room")).server, server);
  await next.game.end();
});

test("bad seats and bad manners are turned away, and hurt nobody else", async () => {
  const { seat, game } = await host("bea");
  const elsewhere = await (await signIn("ben")).spawn({ fleet: "hasty" });
  const overstayer = idle(elsewhere);
  await refused("not_found", enter({ ...seat, seat: "made-up" }));
  await refused("invalid_argument", enter({ ...seat, seat: "" }));
  await refused("seat_foreign", enter({ ...seat, seat: elsewhere.seat }));

  const stranger = new WebSocket(`ws://${seat.host}:${seat.ports.game}`).on("open", () => stranger.send("let me in"));
  assert.match(String((await once(stranger, "message"))[0]), /"code":"invalid_argument"/);

  const idlers = Array.from({ length: 12 }, () => idle(seat));
  await until(() => idlers.filter((socket) => socket.closed).length, 4);
  const wordy = await enter(await seatBeside(seat, "wordy"));
  for (const socket of idlers) socket.destroy();
  wordy.send("x".repeat(4097));
  assert.equal((await wordy.closed).code, "dropped");
  await until(() => game.call("players"), ["bea"]);

  await assert.rejects(enter(await seatBeside(seat, "clumsy")), { actual: "closed: internal" });
  game.send("throw");
  assert.deepEqual(await game.call("events"), ["join bea", "join wordy", "dropped wordy", "internal clumsy"]);
  await game.end();

  await until(() => seatState(elsewhere.seat), "timed_out");
  await until(() => enter(elsewhere).catch((error) => error.code), "seat_expired");
  await until(() => overstayer.closed, true);
});

test("a player who reconnects replaces their connection, and one who drops keeps the seat", async () => {
  const { seat, game: first } = await host("cy");
  const second = await enter(seat);
  assert.equal((await first.closed).code, "replaced");
  const watcher = await enter(await seatBeside(seat, "watcher"));
  second.close();
  await until(() => watcher.call("players"), ["watcher"]);
  assert.equal(await seatState(seat.seat), "active");
  const third = await enter(seat);
  const events = (await third.call("events")).filter((/** @type {string} */ event) => event.endsWith(" cy"));
  assert.deepEqual(events, ["join cy", "rejoin cy", "dropped cy", "rejoin cy"]);
  await third.end();
});

test("kicked and removed players are disconnected with the reason", async () => {
  const { seat, game } = await host("dee");
  const reason = "ü".repeat(128);
  const rude = await seatBeside(seat, "rude");
  const rudeGame = await enter(rude);
  await refused("invalid_argument", game.call("kick", "rude", `${reason}!`));
  assert.equal(await game.call("kick", "rude", reason), "removed");
  assert.deepEqual(await rudeGame.closed, { code: "kicked", reason });
  assert.equal(await game.call("kick", "rude", "again"), "not_a_member");
  await until(() => enter(rude).catch((error) => error.code), "kicked");

  const pardoned = await enter(await seatBeside(seat, "rude"));
  const banned = await enter(await seatBeside(seat, "banned"));
  await operator("SessionService/KickPlayer", { session: seat.session, player: "banned", reason: "by the backend" });
  assert.deepEqual(await banned.closed, { code: "kicked", reason: "by the backend" });

  await seatBeside(seat, "absent");
  const roster = (await game.call("roster")).map((/** @type {any} */ { playerId, state }) => `${playerId} ${state}`);
  assert.deepEqual(roster, ["dee active", "rude active", "absent reserved"]);
  const reports = [["rude", "left"], ["absent", "no_show"], ["nobody", "left"], ["dee", "connected"]];
  assert.deepEqual(await game.call("report", reports.map(([playerId, state]) => ({ playerId, state }))), [
    { playerId: "rude", outcome: "removed" },
    { playerId: "absent", outcome: "removed" },
    { playerId: "nobody", outcome: "not_a_member" },
    { playerId: "dee", outcome: "recorded" },
  ]);
  assert.equal((await pardoned.closed).code, "removed");
  await refused("invalid_argument", game.call("report", []));
  await refused("invalid_argument", game.call("report", Array(33).fill({ playerId: "dee", state: "left" })));
  await refused("invalid_argument", game.call("backfill", { open: true, seats: 1.5 }));
  await game.end();
});

test("a server that is stopped says goodbye and exits by itself, once its game lets it", async () => {
  const { seat, game } = await host("eve", { name: "lingering" });
  const { server } = await game.call("room");
  await operator("SessionService/EndSession", { id: seat.session });
  assert.equal(await game.next(), "stopping: requested");
  assert.deepEqual(await game.call("players"), ["eve"]);
  await game.end();
  await until(async () => (await serverRecord(server)).state, "stopped");
  const { code = 0, signal = "" } = (await serverRecord(server)).exit;
  assert.deepEqual({ code, signal }, { code: 0, signal: "" });
});

test("a server speaks TLS with the node's certificate, and ends at once on a termination", async () => {
  const ca = readFileSync(process.env.GAMES_CA_FILE ?? "");
  class Trusting extends WebSocket {
    /** @param {string} url */
    constructor(url) {
      super(url, { ca });
    }
  }
  const seat = await (await signIn("flo")).spawn({ fleet: "secure" });
  await refused("dropped", enter(seat));
  const game = await enter(seat, { tls: true, WebSocket: Trusting });
  await operator("SessionService/EndSession", { id: seat.session });
  assert.deepEqual(await game.closed, { code: "ended", reason: "the server is being stopped (requested)" });
});

test("a game that cannot start its session fails the placement", async () => {
  await refused("placement_failed", (await signIn("gus")).spawn({ fleet: "hasty", name: "cursed" }));
});
