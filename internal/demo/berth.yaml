# $BERTH is the running binary.
kind: Game
name: coin-rush
command: [$BERTH, demo-arena, "{{bind}}:{{port.game}}"]
ports: {game: tcp}
ready: {sdk: berth}
logs: {size: 256KiB, files: 2}
---
kind: Fleet
name: coin-rush
description: The demo's match game, for two teams of two.
game: coin-rush
warm: 1
max: 16
seats: 4
seatTimeout: 20s
joinTimeout: 2m
timeLimit: 10m
---
kind: Matchmaker
name: coin-rush
description: Wants players of like skill who are near one region, and asks less as they wait.
fleet: coin-rush
rules: ./rules.json
backfill: true
---
kind: Game
name: campfire
command: [$BERTH, demo-campfire, "{{bind}}:{{port.game}}"]
ports: {game: tcp}
ready: {log: "^The fire is lit"}
logs: {size: 256KiB, files: 2}
players:
  promoted: true
  rules:
    - {means: ignore, match: 'chat: .*'}
    - {means: join, match: 'guest (?P<slot>\d+) from (?P<address>\S+) joined as (?P<name>.*)'}
    - {means: leave, match: 'guest (?P<slot>\d+) left'}
