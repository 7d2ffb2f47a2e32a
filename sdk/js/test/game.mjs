// The TypeScript twin of internal/testrig/testgame: it does what lines on its TCP port tell it to.

import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { BerthError, defineServer } from "@berth/sdk/server";

/** @import { Connection, PlayerReport, Room } from "@berth/sdk/server" */

/** @type {Room | undefined} */
let latestRoom;
/** @type {{Player: string, Reason: string}[]} */
let kicks = [];

/** A player's link is not the TCP connection, so that it neither drops with that nor closes it. @returns {Connection} */
function link() {
  return { dropped: new AbortController().signal, send() {}, close() {} };
}

/** @type {Record<string, (room: Room, words: string[]) => unknown>} */
const verbs = {
  join: async (room, [seat = ""]) => (await room.admit(seat, link())).id,
  async report(room, pairs) {
    const reports = pairs.map((pair) => pair.split("=")).map(([playerId, state]) => /** @type {PlayerReport} */ ({ playerId, state }));
    return (await room.match.reportPlayers(reports)).map(({ outcome }) => outcome);
  },
  async backfill(room, [wish]) {
    const { open, seats } = await room.match.setBackfill(wish === "open" || wish === "close" ? { open: wish === "open" } : { open: true, seats: Number(wish) });
    return { Open: open, Seats: seats };
  },
  roster: async (room) => (await room.roster()).map(({ playerId, team, state }) => ({ Player: playerId, Team: team ?? "", State: state })),
  match: ({ match }) => ({
    ID: match.id ?? "",
    Teams: Object.fromEntries(match.teams.map(({ name, players }) => [name, players.map(({ id }) => id)])),
  }),
  kick: (room, [player = "", ...reason]) => room.kick(player, reason.join(" ")),
  kicks: () => kicks,
  open: (room) => room.setJoining(true),
  close: (room) => room.setJoining(false),
  end: (room) => room.match.end(),
};

/** @param {string} line */
async function answer(line) {
  const [verb = "", ...words] = line.split(" ").filter(Boolean);
  try {
    const obey = verbs[verb];
    if (!obey) throw new BerthError("unsupported", `unknown verb ${verb}`);
    if (!latestRoom) throw new BerthError("session_not_active", "there has been no session");
    return `ok ${JSON.stringify((await obey(latestRoom, words)) ?? null)}\n`;
  } catch (error) {
    return `error ${JSON.stringify(error instanceof BerthError ? `${error.code}: ${error.message}` : `: ${error}`)}\n`;
  }
}

const listener = createServer(async (socket) => {
  try {
    for await (const line of createInterface({ input: socket.on("error", () => {}) })) socket.write(await answer(line));
  } catch {
    socket.destroy();
  }
});
listener.listen(Number(process.argv.find((argument) => argument.startsWith("-port="))?.slice("-port=".length)), "127.0.0.1");
await once(listener, "listening");
console.log("testgame is up");

await defineServer({
  websocket: false,
  start(room) {
    [latestRoom, kicks] = [room, []];
  },
  leave(_room, player, { code, reason }) {
    if (code === "kicked") kicks.push({ Player: player.id, Reason: reason });
  },
});
process.exit(0);
