// The test game for the GameLift Server SDKs 3 and 4: node oldgamelift.cjs SDK PORT. It takes the lines that the Go one takes.
// For 3 it uses the real socket.io-client, with the habits of the Node SDK. For 4 it has those of the C# SDK.
const fs = require("node:fs");
const http = require("node:http");
const net = require("node:net");
const readline = require("node:readline");
const tls = require("node:tls");

const [sdk, port] = [process.argv[2], Number(process.argv[3])];
const pID = process.env.CLAIM ?? (sdk === "gamelift3" ? process.ppid : process.pid);
const prefix = "com.amazon.whitewater.auxproxy.pbuffer.";

const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);

// encode makes protobuf of an object whose keys are field numbers. A bigint is an integer, and a number a double.
function encode(fields) {
  const parts = Object.entries(fields).flatMap(([number, values]) =>
    [values ?? []].flat().flatMap((value) => {
      if (typeof value === "bigint") return [[number * 8, ...varint(Number(value))]];
      if (typeof value === "number") return [[number * 8 + 1], new Uint8Array(Float64Array.of(value).buffer)];
      const bytes = typeof value === "string" ? Buffer.from(value) : encode(value);
      return [[number * 8 + 2, ...varint(bytes.length)], bytes];
    }),
  );
  return Buffer.concat(parts.map((part) => Buffer.from(part)));
}

const entries = (map, value = (v) => v) => Object.entries(map).map(([key, v]) => ({ 1: key, 2: value(v) }));

async function connect3(hear) {
  const { Manager } = require("socket.io-client");
  const open = async () => {
    const options = { transports: ["websocket"], reconnectionDelay: 100, reconnectionDelayMax: 100 };
    const socket = new Manager("http://127.0.0.1:5757", { ...options, query: { pID, sdkVersion: "3.4.0", sdkLanguage: "Cpp" } }).socket("/");
    socket.on("StartGameSession", (text, ack) => (ack(true), hear.ActivateGameSession(JSON.parse(text))));
    socket.on("UpdateGameSession", (text, ack) => (ack(true), hear.UpdateGameSession(JSON.parse(text))));
    socket.on("TerminateProcess", (text) => hear.TerminateProcess(JSON.parse(text), 1000));
    socket.on("disconnect", () => socket.removeAllListeners());
    await new Promise((resolve, reject) => socket.once("connect", resolve).once("connect_error", reject));
    return socket;
  };
  const socket = await open();
  verbs.drop = () => new Promise((resolve) => socket.io.once("close", resolve).engine.transport.ws.terminate());
  // The C++ SDK calls on its first socket and listens on two.
  if (process.env.SECOND_SOCKET) await open();
  return (name, message) =>
    new Promise((resolve, reject) => {
      if (!socket.connected) return reject(new Error("not connected"));
      socket.emit(prefix + name, message, (ok, text) => (ok ? resolve(text && JSON.parse(text)) : reject(new Error(text))));
    });
}

async function connect4(hear) {
  const WebSocket = require(require.resolve("ws", { paths: [require.resolve("socket.io-client")] }));
  const socket = new WebSocket(`ws://127.0.0.1:5759?pID=${pID}&sdkVersion=4.0.2&sdkLanguage=CSharp`);
  verbs.drop = () => socket.terminate();
  socket.on("message", (text) => {
    const { "@type": type, ...message } = JSON.parse(text).innerMessage;
    hear[type.replace("type.googleapis.com/" + prefix, "")](message, 1);
  });
  await new Promise((resolve, reject) => socket.on("open", resolve).on("error", reject));
  return (name, message) =>
    new Promise((resolve, reject) => {
      const headers = { "gamelift-target": name, "gamelift-server-pid": pID };
      const request = http.request("http://localhost:5758/", { method: "POST", headers }, (response) => {
        response.toArray().then((chunks) => (response.statusCode === 200 ? resolve(JSON.parse(Buffer.concat(chunks))) : reject(new Error(chunks.join("")))), reject);
      });
      request.on("error", reject).end(message);
    });
}

let send, session, stopAt, healthy = true;
const heard = [];
const call = (name, fields = {}) => send(name, encode(fields));
const callInSession = (name, argument) => call(name, { 1: session.gameSessionId, 2: argument });
const reportHealth = () => call("ReportHealth", { 1: healthy ? 1n : undefined });
const match = () => JSON.parse(session.matchmakerData);
const backfill = (ticket) => ({ 1: ticket, 2: session.gameSessionId, 3: match().matchmakingConfigurationArn });

const hear = {
  ActivateGameSession(message) {
    session = message.gameSession;
    heard.push("session");
    return callInSession("GameSessionActivate");
  },
  UpdateGameSession(message) {
    session = message.gameSession;
    heard.push(`${message.updateReason} ${message.backfillTicketId}`);
  },
  TerminateProcess({ terminationTime }, millisecondsEach) {
    if (!Number.isInteger(terminationTime)) throw new Error("the termination time is no number");
    stopAt = new Date(terminationTime * millisecondsEach);
    heard.push("termination");
  },
};

function attribute({ attributeType, valueAttribute: value }) {
  if (attributeType === "STRING_DOUBLE_MAP") return { 1: 4n, 5: entries(value) };
  return { STRING: { 1: 1n, 2: value }, DOUBLE: { 1: 2n, 3: value }, STRING_LIST: { 1: 3n, 4: value } }[attributeType];
}

const verbs = {
  ready: () => call("ProcessReady", { 1: ["game.log"], 2: BigInt(port), 3: 3n }),
  health: reportHealth,
  sick: () => ((healthy = false), reportHealth()),
  join: (seat) => callInSession("AcceptPlayerSession", seat),
  leave: (seat) => callInSession("RemovePlayerSession", seat),
  open: () => callInSession("UpdatePlayerSessionCreationPolicy", "ACCEPT_ALL"),
  close: () => callInSession("UpdatePlayerSessionCreationPolicy", "DENY_ALL"),
  end: () => callInSession("GameSessionTerminate"),
  quit: () => call("ProcessEnding").then(() => process.exit(0)),
  session: () => session,
  heard: () => heard,
  termination: () => ({ Time: stopAt }),
  match: () => ({ Teams: Object.fromEntries(match().teams.map((team) => [team.name, team.players.map((p) => p.playerId)])) }),
  "stop-backfill": (ticket) => call("StopMatchmakingRequest", backfill(ticket)),
  async "start-backfill"(ticket) {
    const players = match().teams.flatMap((team) =>
      team.players.map((p) => ({ 1: p.playerId, 2: entries(p.attributes, attribute), 3: team.name, 4: entries({ local: 20n }) })),
    );
    return (await call("BackfillMatchmakingRequest", { ...backfill(ticket), 4: players })).ticketId;
  },
  // seats returns pages of two. It takes "player ID", "seat ID" or "status STATUS".
  async seats(by, value) {
    const filter = { player: { 2: value }, seat: { 3: value } }[by] ?? { 1: session.gameSessionId, 4: value };
    const pages = [];
    for (let page; !page || page.nextToken; ) {
      page = await call("DescribePlayerSessionsRequest", { ...filter, 5: page?.nextToken, 6: 2n });
      if (!page.playerSessions.every((seat) => Number.isInteger(seat.creationTime))) throw new Error("a creation time is no number");
      pages.push(page.playerSessions.map((seat) => `${seat.playerId}=${seat.status}`).join(","));
    }
    return pages.join("|");
  },
  // tls greets with the instance certificate on a port of its own.
  async tls() {
    const files = await call("GetInstanceCertificate");
    const [cert, key, ca] = [files.certificatePath, files.privateKeyPath, files.certificateChainPath].map((path) => fs.readFileSync(path));
    const server = tls.createServer({ cert, key, ca }, (socket) => socket.on("error", console.log).end("hello"));
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    return { Port: server.address().port, Name: files.hostName, Root: fs.readFileSync(files.rootCertificatePath, "utf8") };
  },
};

async function serve(socket) {
  for await (const line of readline.createInterface({ input: socket })) {
    const [verb, ...rest] = line.split(" ");
    try {
      socket.write(`ok ${JSON.stringify((await verbs[verb](...rest)) ?? null)}\n`);
    } catch (error) {
      socket.write(`error ${error.message.trim()}\n`);
    }
  }
}

net
  .createServer((socket) => serve(socket).catch(console.log))
  .listen(port, "127.0.0.1", async () => {
    send = await { gamelift3: connect3, gamelift4: connect4 }[sdk](hear);
    await verbs.ready();
  });
