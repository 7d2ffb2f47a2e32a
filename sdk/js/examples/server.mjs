// Rock, paper, scissors. The seat of a player who leaves goes to the next in the queue.

import { defineServer } from "@berth/sdk/server";

const beats = new Map([["rock", "scissors"], ["paper", "rock"], ["scissors", "paper"]]);
/** @type {Map<string, string>} */
const hands = new Map();

await defineServer({
  start() {
    hands.clear();
  },

  join(room, player) {
    player.send("rock, paper or scissors?");
  },

  async message(room, player, data) {
    const hand = String(data);
    if (!beats.has(hand)) return room.kick(player.id, "that is no hand");
    hands.set(player.id, hand);
    const [first, second] = hands;
    if (!first || !second) return;
    const winner = beats.get(first[1]) === second[1] ? first : second;
    room.broadcast(first[1] === second[1] ? "a draw" : `${winner[0]} wins with ${winner[1]}`);
    hands.clear();
    await room.match.end();
  },

  async leave(room, player) {
    hands.delete(player.id);
    // A longer game would give the player some time to come back.
    await room.match.reportPlayers([{ playerId: player.id, state: "left" }]);
  },
});
