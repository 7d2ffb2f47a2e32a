# What the types cannot say of each field: its description, or that with further keywords of JSON Schema.
# A path leaves out the keys of maps and the places in lists. "*" stands for every kind that has the field.

"*.apiVersion": The version of this format. It may be left out.
"*.kind": What the document declares.
"*.name":
  description: Unique among those of its kind in the project. Up to 63 letters, digits, dots, dashes and underscores.
  pattern: ^[a-zA-Z0-9][a-zA-Z0-9._-]{0,62}$
"*.title": A name for people, which need not be unique.
"*.description": A note for people. No decision depends on it.
"*.tags": Keys with values, for your own use. Applying replaces all of them.
"*.notify": Where events are posted.
"*.notify.url": The HTTP or HTTPS address that gets each event.
"*.notify.data": A text that each event repeats.

Alias:
  description: A name that can be moved from one fleet to another.
  anyOf: [{required: [fleet]}, {required: [message]}]
Alias.fleet: The fleet that it stands for.
Alias.message: Instead of a fleet, the text with which it refuses every request.

Fleet:
  description: A pool of servers of one game.
  anyOf: [{required: [game]}, {required: [anywhere]}]
Fleet.game: A Game of the project, or a preset.
Fleet.anywhere: Instead of a game. Berth starts no server; yours register through GameLift's Server SDK 5. It cannot be changed later.
Fleet.command: Replaces the game's command for this fleet.
Fleet.regions: Where the fleet runs. By default in every region that has a node.
Fleet.warm: Idle servers to keep in each region, or a share of its servers such as 20%. With 0 a server starts on demand.
Fleet.max: The most servers in all regions together.
Fleet.seats: The seats of a session.
Fleet.options: All that a requester may set, by name. Each has a pattern or values.
Fleet.options.pattern: A regular expression (RE2) that the whole value must match.
Fleet.options.values: Instead of a pattern, the values to choose from.
Fleet.options.default: The value where the requester sets none. Warm servers run with it.
Fleet.playerQuota: Placements and sessions that the player of a player token may have at a time. 0 forbids them.
Fleet.ackTimeout: The game's time to acknowledge a session.
Fleet.seatTimeout: How long a seat stays reserved.
Fleet.joinTimeout: When a session that nobody has joined is ended.
Fleet.timeLimit: When any session is ended. By default never.
Fleet.emptyTimeout: Ends a session whose log has shown no player for so long. It needs a game without an SDK, and a promoted log template.
Fleet.scaling: Sizes the fleet by all its servers in a region, where warm counts the idle ones alone.
Fleet.scaling.idlePercent: The share of each region's servers to keep idle, from 0 to 100.
Fleet.scaling.policy: The name under which the GameLift API shows idlePercent.
Fleet.scaling.block: Scale in blocks of so many servers; 1 by default. The sizes of regions count blocks.
Fleet.scaling.regions: The size of each region, by its name.
Fleet.scaling.regions.min: The least that idlePercent may ask for.
Fleet.scaling.regions.desired: The fixed size without idlePercent, or while paused.
Fleet.scaling.regions.max: The most that idlePercent may ask for.
Fleet.scaling.regions.paused: Keeps idlePercent from changing the size.
Fleet.scheduling: Whether servers and sessions are spread over the nodes, which is the default, or packed onto few.
Fleet.cost: A number by which a queue compares fleets. The lower goes first.
Fleet.browser: What players may do with sessions that they did not ask for. By default they may list them.

Game:
  description: How to run and read one server program.
  anyOf: [{required: [command, ready]}, {required: [image, ready]}, {required: [preset]}]
Game.preset: Start from a game that ships with Berth. Other fields replace its own, and maps are merged.
Game.image: A container image. Each server is then a pod on a Kubernetes node.
Game.build: A pushed build that holds the program, as NAME, NAME:VERSION or its id.
Game.command: The program and its arguments, with placeholders such as {{port.game}}. No shell is involved. A path that starts with ./ or ../ is relative to the manifest.
Game.directory: The working directory. By default the server's own.
Game.ports: The game's ports by name. The node picks the numbers. Players connect to "game", or else to the first by name.
Game.env: Environment variables. A server inherits only PATH, LANG, LC_ALL and TZ.
Game.secrets: Names, each with the path of a file on the node. Its content becomes that environment variable and {{secret.NAME}}.
Game.files: Templates that are written into the server's directory, by their path there.
Game.files.text: The content, with placeholders.
Game.files.from: Instead of text, a file beside the manifest.
Game.files.merge: Set only these key=value lines in a properties or INI file that a world already has.
Game.defaults: Values for {{option.NAME}} where the fleet or world gives none.
Game.ready: How a server shows that it can take players. Set exactly one of sdk, log and probe.
Game.ready.sdk: The SDK through which the game says so itself. "gamelift" is version 5.
Game.ready.log: A regular expression (RE2) that a finished line of its output matches.
Game.ready.probe: A request that only the running game can answer.
Game.ready.probe.port: The name of the port; the main one by default. A port of both protocols is probed over TCP.
Game.ready.probe.http: A path that must answer a GET with status 2xx.
Game.ready.probe.send: The request, as text. Leave it out for a TCP game that speaks first.
Game.ready.probe.sendHex: The request, as hexadecimal bytes.
Game.ready.probe.padTo: Pad the request with zero bytes to this length.
Game.ready.probe.expect: Text that the reply must contain. By default any reply will do.
Game.ready.probe.expectHex: Hexadecimal bytes that the reply must contain.
Game.ready.timeout: The time to get ready. By default 2m, or 10m with a GameLift SDK.
Game.health: When a server that was ready counts as broken.
Game.health.timeout: The longest time without a healthy report or an answered probe. By default 30s with Berth's SDK, 210s with GameLift's, and otherwise none.
Game.stop: The game's own way to stop.
Game.stop.notice: A console line that warns the players, with {{stop.reason}} and {{stop.seconds}}.
Game.stop.console: Lines for its standard input that stop it.
Game.stop.signal: The signal that stops it, if there is no console line and no SDK to tell. By default SIGTERM.
Game.stop.timeout: The time between being asked to stop and being killed. By default 30s, or 5m with a GameLift SDK.
Game.limits: Bounds for a server's whole process tree. A node that cannot enforce them fails the server.
Game.limits.memory: The most memory, such as 512MiB.
Game.limits.cpu: The most cores, such as 0.5.
Game.logs: How much of a server's output is kept.
Game.logs.size: The size of each log file. By default 4MiB.
Game.logs.files: The number of log files. By default 4.
Game.reportsJoins: Whether the game accepts a seat for each player who joins. By default it does if it has an SDK.
Game.players: A log template, which reads from the game's output who joins and leaves.
Game.players.promoted: The template has been tried, so Berth may act on what it finds.
Game.players.namespace: Whose ids the game logs, such as steam.
Game.players.sharedNames: Two players may have one name, although the game logs no slot or id.
Game.players.prefix: A regular expression for the start of every line that counts, with its time. Rules see what follows it.
Game.players.rules: What lines mean. The first rule that matches decides.
Game.players.rules.match: A regular expression for all of the line after the prefix, with groups such as (?P<name>...).
Game.players.rules.means: What such a line says.
Game.players.rules.repeats: The game also prints this join for a player who is on, or this leave for one who is not.
Game.queries: For worlds, the protocol in which the gateway tells a server browser from a player.
Game.save: For worlds, how the game is told to save.
Game.save.console: The lines that make it save.
Game.save.done: A regular expression for the line that confirms the save.
Game.save.failed: A regular expression for a line that says that the save failed.
Game.save.timeout: How long to wait for either line. By default 1m.
Game.save.every: How often an awake world is also saved.
Game.resume: For worlds whose game loads its last save only when it is told to.
Game.resume.file: The save, as a path in the world's directory.
Game.resume.arguments: What is added to the command once that file exists.

Matchmaker:
  description: A rule set with its pool of tickets.
  required: [rules]
  anyOf: [{required: [fleet]}, {required: [queue]}, {required: [standalone]}]
Matchmaker.rules: The path of a FlexMatch rule set, or its JSON as text.
Matchmaker.fleet: The fleet that hosts its matches.
Matchmaker.queue: Instead of a fleet, a queue that chooses each match's fleet and region.
Matchmaker.standalone: Instead of a fleet, hand matches back without hosting them.
Matchmaker.backfill: Fill the free seats of running matches with waiting players.
Matchmaker.timeout: How long a ticket searches, at most 12h. By default until 2m after the last expansion.
Matchmaker.acceptTimeout: Ask the players to accept each match within this time, at most 10m.
Matchmaker.clientAttributes: The attributes that a player token may set itself.
Matchmaker.clientParties: Let a player token queue with players whom it does not name.
Matchmaker.extraSeats: Seats on top of the rule set's, for a backend to reserve.
Matchmaker.properties: The properties of each session.
Matchmaker.data: The data of each session.
Matchmaker.options: The fleet's options for each session.

Queue:
  description: Puts each placement into the best of several fleets and regions that has room.
  required: [destinations]
Queue.destinations: Fleets and aliases, the preferred first.
Queue.timeout: How long a placement may take, at most 1h. By default 10m.
Queue.latencyLimits: Limits that hold one after another, the lowest first.
Queue.latencyLimits.max: The most milliseconds that any player may have.
Queue.latencyLimits.for: How long the limit holds. The highest may leave it out, and then holds to the end.
Queue.regions: The only regions that it uses. By default all of its fleets'.
Queue.priorities: What it orders its choices by.
Queue.regionOrder: The order that the priority "region" follows. Other regions come last.

World:
  description: A named, long-lived server with its own files and a stable address. It sleeps while it is empty.
  required: [game, ports]
World.game: A Game of the project without an SDK, or a preset.
World.node: The node on which it is placed at first.
World.region: The region in which it is placed at first.
World.ports: The public number for each of the game's ports that players may reach. Others stay private.
World.ports.port: {description: The public number., minimum: 1, maximum: 65535}
World.ports.wake: Whether a connection to this port wakes the world. By default it does, unless the port is called query or rcon.
World.seats: The value of {{seats}}.
World.options: Values for {{option.NAME}}, over the game's defaults.
World.sleep: When and how the world sleeps.
World.sleep.mode: Whether its game is frozen, is stopped, or never sleeps.
World.sleep.after: How long it has to be empty.
World.sleep.minAwake: The least time between a wake and a sleep. By default the same as "after", and then at most 1m.
World.sleep.traffic: How long an open connection counts as a player after traffic both ways. Keep it above the longest silence of the game's client.
World.sleep.stopAfter: When a frozen world is stopped. By default never.
World.gateway: What the gateway enforces, and how it shows players to the game.
World.gateway.allow: The only addresses and ranges that may connect, such as 203.0.113.0/24. By default all may.
World.gateway.deny: Addresses and ranges that may not connect, even if they are allowed.
World.gateway.flows: The most connections at once. By default 2048.
World.gateway.flowsPerAddress: The most connections from one address. By default 64, except from loopback.
World.gateway.wakesPerHour: How often connections may wake the world. By default 120.
World.gateway.source: What gets a loopback source address of its own. By default each flow.
World.gateway.proxy: The version of the PROXY protocol that starts each TCP connection to the game. By default none does.
World.backups: The schedule of backups.
World.backups.every: The time between two backups, such as 24h.
World.backups.keep: How many scheduled backups stay. By default 7.
