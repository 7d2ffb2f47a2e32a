// With BERTH_URL and PLAYER_TOKEN set: node player.mjs rock

import { connect, createClient } from "@berth/sdk/client";
import { WebSocket } from "ws";

const berth = createClient({ url: process.env.BERTH_URL ?? "", token: process.env.PLAYER_TOKEN ?? "" });

const interrupted = new AbortController();
process.once("SIGINT", () => interrupted.abort());

const seat = await berth.queue({
  matchmaker: "hands",
  signal: interrupted.signal,
  onUpdate: (ticket) => console.log(`ticket: ${ticket.state}`),
  onOffer: () => true,
});
console.log(`${seat.player} plays for ${seat.team} at ${seat.host}:${seat.ports.game}`);

const game = await connect(seat, { WebSocket, onMessage: (text) => console.log(`game: ${text}`) });
interrupted.signal.addEventListener("abort", () => game.close());
game.send(process.argv[2] ?? "rock");
const { code, reason } = await game.closed;
console.log(`${code}: ${reason}`);
