import assert from "node:assert/strict";
import { test } from "node:test";
import { enter, operator, recorder, signIn, until } from "./rig.mjs";

/** @param {"kill" | "start"} action @param {"control" | "agent"} role */
async function order(action, role) {
  assert.ok((await fetch(`${process.env.RIG_URL}/${action}/${role}`, { method: "POST" })).ok);
}

test("tickets and sessions go on through restarts of control and of the agent", async () => {
  const [pam, quin, rex] = await Promise.all([signIn("pam"), signIn("quin"), signIn("rex")]);
  const [pamSees, rexSees, giveUp] = [recorder(), recorder(), new AbortController()];
  const pamQueues = pam.queue({ matchmaker: "asking", onUpdate: pamSees.onUpdate, onOffer: () => true });
  const rexEnds = rex.queue({ matchmaker: "standalone", onUpdate: rexSees.onUpdate, signal: giveUp.signal }).catch((reason) => reason);
  await pamSees.reached("searching");
  const rexTicket = await rexSees.reached("searching");
  assert.deepEqual(await quin.listSessions(), []);

  await order("kill", "control");
  const quinQueues = quin.queue({ matchmaker: "asking", onOffer: () => true });
  giveUp.abort("enough");
  await order("start", "control");
  const [pamSeat, quinSeat] = await Promise.all([pamQueues, quinQueues]);
  assert.deepEqual(pamSees.ids(), [pamSeat.ticket]);
  assert.equal((await operator("MatchmakingService/ListTickets", { player: "quin" })).tickets.length, 1);
  assert.equal(await rexEnds, "enough");
  await until(async () => (await operator("MatchmakingService/GetTicket", { id: rexTicket.id })).ticket.state, "cancelled");

  const pamGame = await enter(pamSeat);
  const { server } = await pamGame.call("room");
  await order("kill", "agent");
  assert.deepEqual(await pamGame.call("players"), ["pam"]);
  const [closing, quinEnters] = [pamGame.call("backfill", { open: false }), enter(quinSeat)];
  await order("start", "agent");
  assert.deepEqual(await closing, { open: false, seats: null });
  const quinGame = await quinEnters;

  await operator("SessionService/KickPlayer", { session: quinSeat.session, player: "quin", reason: "after the restart" });
  assert.deepEqual(await quinGame.closed, { code: "kicked", reason: "after the restart" });
  await pamGame.end();
  await until(async () => (await operator("ServerService/GetServer", { id: server })).server.state, "ready");
});
