# From the repository's root:
#   go build -o bin/ ./cmd/berth ./examples/guess && bin/berth up -f examples/guess/berth.yaml
kind: Game
name: guess
command: ["../../bin/guess", "serve", "{{bind}}", "{{port.game}}"]
ports: {game: tcp}
ready: {sdk: berth}
---
kind: Fleet
name: guess
game: guess
warm: 1
max: 10
seats: 4
options:
  highest: {pattern: "[1-9][0-9]{0,5}", default: "100"}
---
kind: Matchmaker
name: guess
fleet: guess
rules: ./rules.json
backfill: true
