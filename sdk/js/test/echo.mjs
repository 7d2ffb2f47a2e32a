// A WebSocket game for the tests. "!NAME [ARGUMENTS]" makes a call and is answered with JSON; all else is echoed.

import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { defineServer } from "@berth/sdk/server";

/** @type {string[]} */
let events = [];

/** @type {Record<string, (room: import("@berth/sdk/server").Room, ...args: any[]) => unknown>} */
const calls = {
  events: () => events,
  players: (room) => [...room.players.keys()].sort(),
  room: ({ name, seats, properties, data, joining, server }) => ({ name, seats, properties, data, joining, server: server.id }),
  match: ({ match: { id, matchmaker, teams, backfill } }) => ({ id, matchmaker, teams, backfill }),
  roster: (room) => room.roster(),
  kick: (room, player, reason) => room.kick(player, reason),
  report: (room, reports) => room.match.reportPlayers(reports),
  backfill: (room, wish) => room.match.setBackfill(wish),
  joining: (room, open) => room.setJoining(open),
  end: (room) => room.match.end(),
  endTooLate: (room) => room.match.end(AbortSignal.abort()),
};

await defineServer({
  websocket: {
    maxMessageBytes: 4096,
    maxUnadmitted: 8,
    seatTimeoutMs: process.env.BERTH_FLEET === "hasty" ? 1000 : 600_000,
    tls: process.env.BERTH_FLEET === "secure",
  },
  start(room) {
    events = [];
    if (room.name === "cursed") throw new Error("the map is missing");
    return { password: "sesame" };
  },
  async join(_room, player) {
    if (player.id === "clumsy") throw new Error("join has a bug");
    player.send(`hello ${player.id}`);
    await setImmediate();
    events.push(`${player.reconnected ? "rejoin" : "join"} ${player.id}`);
  },
  async message(room, player, data) {
    if (data === "throw") throw new Error("message has a bug");
    if (typeof data !== "string" || !data.startsWith("!")) return player.send(data);
    const [, name = "", args = "[]"] = /^!(\w+) (.*)$/.exec(data) ?? [];
    try {
      player.send(JSON.stringify({ result: await calls[name]?.(room, ...JSON.parse(args)) }));
    } catch (/** @type {any} */ error) {
      player.send(JSON.stringify({ code: error.code }));
    }
  },
  leave: (_room, player, { code }) => events.push(`${code} ${player.id}`),
  update: () => events.push("update"),
  async terminate(room, { cause }) {
    room.broadcast(`stopping: ${cause}`);
    if (room.name === "lingering") await once(room.signal, "abort");
  },
});
