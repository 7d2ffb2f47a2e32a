# echo.mjs takes some of its settings from the name of its fleet.
kind: Game
name: echo
command: [node, ./echo.mjs]
ports: {game: tcp}
ready: {sdk: berth}
---
kind: Fleet
name: echo
game: echo
seats: 4
---
kind: Fleet
name: open
game: echo
seats: 2
browser: join
---
kind: Fleet
name: hasty
game: echo
seatTimeout: 1s
---
kind: Fleet
name: secure
game: echo
---
kind: Game
name: unready
command: [sleep, "600"]
ports: {game: tcp}
ready: {sdk: berth}
stop: {timeout: 1s}
---
kind: Fleet
name: unready
game: unready
---
kind: Matchmaker
name: asking
fleet: echo
rules: ./pairs.json
acceptTimeout: 1m
backfill: true
---
kind: Matchmaker
name: direct
fleet: echo
rules: ./pairs.json
---
kind: Matchmaker
name: standalone
standalone: true
rules: ./pairs.json
clientAttributes: [skill]
