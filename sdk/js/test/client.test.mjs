import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { createClient } from "@berth/sdk/client";
import { enter, mint, operator, recorder, refused, signIn, until, url } from "./rig.mjs";

const accept = () => true;

test("players accept a match and play, and a leaver's seat goes to the queue", async () => {
  const [ann, bob, cat] = await Promise.all([signIn("ann", { attributes: { skill: 3 } }), signIn("bob"), signIn("cat")]);
  const [annSees, bobSees] = [recorder(), recorder()];
  const annQueues = ann.queue({ matchmaker: "asking", onUpdate: annSees.onUpdate, onOffer: accept });
  await annSees.reached("searching");
  const bobQueues = bob.queue({ matchmaker: "asking", onUpdate: bobSees.onUpdate });
  await annSees.reached("requires_acceptance");
  await bob.accept(await bobSees.reached("requires_acceptance"));
  const [annSeat, bobSeat] = await Promise.all([annQueues, bobQueues]);
  assert.deepEqual(annSees.states().filter((state) => state !== "placing"), ["searching", "requires_acceptance", "completed"]);
  assert.deepEqual([annSeat.player, annSeat.team, annSeat.session], ["ann", "pair", bobSeat.session]);
  assert.deepEqual(annSeat.teams[0]?.players.map(({ id }) => id).sort(), ["ann", "bob"]);

  const [listed] = await bob.listSessions();
  assert.equal(listed?.match, bobSeat.match);
  assert.equal((await bob.reserve(listed)).seat, bobSeat.seat);

  const game = await enter(annSeat);
  const entry = (await game.call("roster")).find((/** @type {any} */ { playerId }) => playerId === "ann");
  assert.deepEqual(entry, { playerId: "ann", team: "pair", state: "active", attributes: { skill: 3 }, data: "" });
  assert.deepEqual(await game.call("backfill", { open: false }), { open: false, seats: null });
  await game.call("report", [{ playerId: "bob", state: "no_show" }]);
  assert.deepEqual(await game.call("backfill", { open: true, seats: 1 }), { open: true, seats: 1 });
  assert.equal((await cat.queue({ matchmaker: "asking", onOffer: accept })).session, annSeat.session);
  await until(async () => {
    const { teams, backfill } = await game.call("match");
    return [teams[0].players.map((/** @type {any} */ { id }) => id).sort(), backfill.seats];
  }, [["ann", "cat"], 0]);
  assert.ok((await game.call("events")).includes("update"));
  await game.end();
});

test("a rejection withdraws the offer, and a signal cancels the ticket of who searches on", async () => {
  const [dan, eli] = await Promise.all([signIn("dan"), signIn("eli")]);
  const [danSees, giveUp] = [recorder(), new AbortController()];
  const danEnds = dan.queue({ matchmaker: "asking", signal: giveUp.signal, onUpdate: danSees.onUpdate, onOffer: accept }).catch((reason) => reason);
  const { id } = await danSees.reached("searching");
  const danHasAccepted = () => until(async () => (await danSees.reached("requires_acceptance")).players[0]?.accepted, true);
  await refused("ticket_cancelled", eli.queue({ matchmaker: "asking", onOffer: () => danHasAccepted().then(() => false) }));
  await danSees.reached("searching");

  /** @type {AbortSignal | undefined} */
  let offer;
  const eliSees = recorder();
  const dither = (/** @type {unknown} */ _, /** @type {AbortSignal} */ withdrawn) => once((offer = withdrawn), "abort").then(accept);
  const eliEnds = refused("ticket_cancelled", eli.queue({ matchmaker: "asking", onUpdate: eliSees.onUpdate, onOffer: dither }));
  await eliSees.reached("requires_acceptance");
  assert.equal(offer?.aborted, false);
  giveUp.abort("enough");
  assert.equal(await danEnds, "enough");
  assert.equal((await operator("MatchmakingService/GetTicket", { id })).ticket.state, "cancelled");
  await eliEnds;
  assert.equal(offer?.aborted, true);
});

test("a hook that throws cancels the ticket, and a ticket that is being placed goes on", async () => {
  const [fay, gil] = await Promise.all([signIn("fay"), signIn("gil")]);
  const bug = new Error("a bug");
  const onUpdate = () => {
    throw bug;
  };
  await assert.rejects(fay.queue({ matchmaker: "direct", onUpdate }), bug);
  assert.deepEqual(await operator("MatchmakingService/ListTickets", { player: "fay", filter: { liveOnly: true } }), {});

  const tooLate = new AbortController();
  const [seat] = await Promise.all([
    fay.queue({ matchmaker: "direct", signal: tooLate.signal, onUpdate: ({ state }) => state === "searching" || tooLate.abort() }),
    gil.queue({ matchmaker: "direct" }),
  ]);
  assert.ok(tooLate.signal.aborted);
  await (await enter(seat)).end();
});

test("a party's member follows the leader's ticket to a seat of their own", async () => {
  const [leader, member] = await Promise.all([signIn("hal", { party: [{ id: "ida" }] }), signIn("ida")]);
  const [led, followed] = await Promise.all([leader.queue({ matchmaker: "asking", onOffer: accept }), member.follow({ onOffer: accept })]);
  assert.deepEqual([followed.ticket, followed.player, followed.session], [led.ticket, "ida", led.session]);
  assert.notEqual(followed.seat, led.seat);
  assert.deepEqual(await member.follow(), followed);
  await (await enter(followed)).end();
});

test("a standalone match has no seat, and attributes are the token's unless the matchmaker allows them", async () => {
  const [jo, kim] = await Promise.all([signIn("jo"), signIn("kim", { attributes: { skill: 50 } })]);
  await refused("forbidden", jo.queue({ matchmaker: "direct", attributes: { skill: 50 } }));
  await refused("not_found", jo.queue({ matchmaker: "missing" }));
  const [match] = await Promise.all([jo.queue({ matchmaker: "standalone", attributes: { skill: 50 } }), kim.queue({ matchmaker: "standalone" })]);
  assert.deepEqual([match.player, match.team, match.seat, match.teams[0]?.players.length], ["jo", "pair", "", 2]);
  await refused("invalid_argument", enter(match));

  const joSees = recorder();
  const cancelled = refused("ticket_cancelled", jo.queue({ matchmaker: "standalone", onUpdate: joSees.onUpdate }));
  await jo.cancel(await joSees.reached("searching"));
  await cancelled;
});

test("a player spawns, lists and comes back to a session, and a signal aborts a placement", async () => {
  const lou = await signIn("lou");
  const [louSees, giveUp] = [recorder(), new AbortController()];
  const aborted = assert.rejects(lou.spawn({ fleet: "unready", signal: giveUp.signal, onUpdate: louSees.onUpdate }), { name: "AbortError" });
  const { id } = await louSees.reached("starting");
  giveUp.abort();
  await aborted;
  assert.equal((await operator("PlacementService/GetPlacement", { id })).placement.state, "aborted");

  const seat = await lou.spawn({ fleet: "echo", name: "mine", latencies: { eu: 20 } });
  await refused("quota_exceeded", lou.spawn({ fleet: "echo" }));
  const [session, ...others] = await lou.listSessions({ fleet: "echo" });
  assert.ok(session);
  assert.deepEqual([session.id, session.name, session.takenSeats, session.player, others], [seat.session, "mine", 1, "lou", []]);
  assert.deepEqual(await (await signIn("max")).listSessions(), []);
  await operator("SessionService/RemoveSeat", { id: seat.seat });
  await refused("seat_completed", enter(seat));
  await (await enter(await lou.reserve(session))).end();
});

test("a player pages through the server browser and joins a stranger", async () => {
  const [quin, ray, sue] = await Promise.all([signIn("quin"), signIn("ray"), signIn("sue")]);
  const [duel, solo] = await Promise.all([
    quin.spawn({ fleet: "open", name: "duel", properties: { map: "dm1" }, data: "secret" }),
    ray.spawn({ fleet: "open", name: "solo", seats: 1 }),
  ]);
  const first = await sue.search({ fleet: "open", sort: "gameSessionName DESC", pageSize: 1 });
  const last = await sue.search({ fleet: "open", sort: "gameSessionName DESC", pageSize: 1, pageToken: first.nextPageToken });
  assert.deepEqual([...first.sessions, ...last.sessions].map(({ name }) => name), ["solo", "duel"]);
  assert.equal(last.nextPageToken, null);
  const { sessions } = await sue.search({ fleet: "open", region: "eu", filter: "hasAvailablePlayerSessions = true" });
  const listing = { id: duel.session, fleet: "open", region: "eu", name: "duel", seats: 2, takenSeats: 1, joining: true, properties: { map: "dm1" } };
  assert.deepEqual(sessions, [listing]);
  await refused("invalid_argument", sue.search({ fleet: "open", filter: "map = dm1" }));
  await refused("session_full", sue.reserve({ id: solo.session }));
  const seat = await sue.reserve(listing);
  assert.deepEqual([seat.player, seat.ports], ["sue", duel.ports]);
  await Promise.all([seat, solo].map(async (each) => (await enter(each)).end()));
});

test("a client outlasts its rate limit and its token", async () => {
  /** @type {string[]} */
  const tokens = [];
  const ned = createClient({ url, token: async () => tokens[tokens.push(await mint("ned")) - 1] ?? "" });
  assert.deepEqual(await Promise.all(Array.from({ length: 34 }, () => ned.listSessions())), Array(34).fill([]));
  assert.equal(tokens.length, 1);

  const nedSees = recorder();
  const queued = ned.queue({ matchmaker: "standalone", onUpdate: nedSees.onUpdate });
  await nedSees.reached("searching");
  await operator("AccessService/RevokeToken", { id: tokens[0] });
  await until(() => tokens.length, 2);
  await (await signIn("oli")).queue({ matchmaker: "standalone" });
  assert.deepEqual([(await queued).ticket], nedSees.ids());
  await refused("unauthenticated", createClient({ url, token: tokens[0] ?? "" }).listSessions());
});

test("a call whose answer is lost makes no second ticket, and one that is given up is cancelled by its key", async (t) => {
  const [pia, giveUp] = [await signIn("pia"), new AbortController()];
  const realFetch = fetch;
  let creates = 0;
  t.mock.method(globalThis, "fetch", async (/** @type {string} */ address, /** @type {RequestInit} */ request) => {
    const response = await realFetch(address, request);
    if (!address.endsWith("/CreateTicket")) return response;
    if (++creates === 2) giveUp.abort("enough");
    throw new TypeError("the answer was lost");
  });
  assert.equal(await pia.queue({ matchmaker: "standalone", signal: giveUp.signal }).catch((reason) => reason), "enough");
  await until(async () => {
    const { tickets } = await operator("MatchmakingService/ListTickets", { player: "pia" });
    return tickets.map((/** @type {any} */ { state, reason }) => `${state}: ${reason}`);
  }, ["cancelled: cancelled on request"]);
});
