// The page's states: idle, queued, playing and over. Players' text reaches the page only as textContent or on the canvas.
import { Controls } from "./controls.js";
import { Field } from "./field.js";

const byID = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const field = new Field(/** @type {HTMLCanvasElement} */ (byID("field")));
const controls = new Controls(main, byID("field"), byID("dash"));
let queueing = new AbortController();

/** @param {string} tag @param {string} text */
function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** @param {string} state @param {{headline?: string, details?: (string | HTMLElement)[], status?: string}} view */
function show(state, { headline = "", details = [], status = "" }) {
  main.dataset.state = byID("status").dataset.state = state;
  byID("headline").textContent = headline;
  byID("details").replaceChildren(...details.map((detail) => (typeof detail === "string" ? element("li", detail) : detail)));
  // A screen reader would read out an equal text again.
  if (byID("status").textContent !== status) byID("status").textContent = status;
}

/** @param {string} headline @param {(string | HTMLElement)[]} details */
function showOver(headline, details, status = [headline, ...details].join(" ")) {
  delete byID("status").dataset.session;
  byID("play").textContent = "Play again";
  show("over", { headline, details, status });
  // Not at once, or a last dash would press it.
  setTimeout(() => document.activeElement === byID("name") || byID("play").focus({ preventScroll: true }), 1000);
}

const sentence = (/** @type {string} */ text) => text.charAt(0).toUpperCase() + text.slice(1).trim().replace(/\.?$/, ".");

/** @param {NonNullable<Response["body"]>} body @returns {AsyncGenerator<News>} */
async function* jsonLines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    yield* lines.map((line) => JSON.parse(line));
  }
}

/**
 * Returns a seat, or throws an error for the visitor to read. The ticket waits for as long as the request is open.
 * @param {string} name @param {AbortSignal} signal
 */
async function queue(name, signal) {
  const headline = "Finding you a match…";
  show("queued", { headline, status: "Asking for a ticket." });
  const response = await fetch("queue", { method: "POST", body: new URLSearchParams({ name }), signal });
  if (response.redirected || response.status === 401) throw new Error("you are signed out; open the demo's link again");
  if (!response.ok || !response.body) throw new Error(await response.text());
  for await (const news of jsonLines(response.body)) {
    if ("seat" in news) return news;
    if (news.failure) throw new Error(news.failure);
    if (news.why) show("queued", { headline, details: news.why.map(sentence), status: `Ticket ${news.ticket} waits, and Berth says why.` });
  }
  throw new Error("the demo has ended");
}

/** @param {number[]} score @param {number} left */
function showScore(score, left) {
  score.forEach((points, team) => (byID(`score-${team}`).textContent = String(points)));
  byID("clock").textContent = `0:${String(Math.ceil(left)).padStart(2, "0")}`;
  byID("clock").classList.toggle("late", left > 0 && left <= 5);
}

/** @param {Ending} ending @param {Welcome} welcome @param {Frame | undefined} frame */
function showResult(ending, welcome, frame) {
  if (ending.cause === "kicked") return showOver("An operator kicked you.", ending.text ? [`The reason: ${ending.text}`] : []);
  if (ending.cause !== "finished" || !frame) return showOver(ending.text ?? "The match is over.", []);
  showScore(ending.score, 0);
  const team = frame.players.find((player) => player.id === welcome.you)?.team ?? 0;
  const [ours, theirs] = [ending.score[team], ending.score[1 - team]];
  const headline = `${ours > theirs ? "You win" : ours < theirs ? "You lose" : "A draw"}, ${ours} to ${theirs}${ours > theirs ? "!" : "."}`;
  const rows = frame.players.toSorted((a, b) => b.banked - a.banked).map((player) => {
    const row = element("li", "", welcome.teams[player.team]);
    row.append(element("span", player.name), element("b", `${player.banked} banked`));
    return row;
  });
  if (ours > theirs) field.celebrate(team);
  showOver(headline, rows, `${headline} The server is free for its next match.`);
}

/** @param {Seated} seated */
function play({ url, seat, session, region }) {
  const socket = new WebSocket(url);
  const send = (/** @type {Input | {seat: string}} */ message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
  /** @type {Welcome} */
  let welcome;
  /** @type {Frame | undefined} */
  let frame;
  socket.onopen = () => send({ seat });
  socket.onclose = () => {
    controls.stop();
    showOver("The connection to the server was lost.", ["If the server was killed, the console says why."]);
  };
  socket.onmessage = ({ data }) => {
    /** @type {Message} */
    const message = JSON.parse(data);
    if (message.welcome) {
      welcome = message.welcome;
      field.begin(welcome);
      byID("status").dataset.session = session;
      show("playing", { status: `Berth seated you on the server at ${new URL(url).host}, in ${region}.` });
      byID("field").focus({ preventScroll: true });
      controls.start(send);
    } else if (message.frame) {
      frame = message.frame;
      field.take(frame);
      showScore(frame.score, frame.left);
      const me = frame.players.find((player) => player.id === welcome.you);
      if (me) controls.follow(me.x / welcome.side, me.y / welcome.side);
    } else if (message.ending) {
      socket.onclose = null;
      controls.stop();
      showResult(message.ending, welcome, frame);
    }
  };
}

byID("entry").addEventListener("submit", async (event) => {
  event.preventDefault();
  queueing = new AbortController();
  try {
    play(await queue(/** @type {HTMLInputElement} */ (byID("name")).value, queueing.signal));
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    if (error.name === "AbortError") showOver("You left the queue.", []);
    else showOver("There is no match.", [error instanceof TypeError ? "The demo does not answer. Is it still running?" : sentence(error.message)]);
  }
});

byID("cancel").addEventListener("click", () => queueing.abort());
