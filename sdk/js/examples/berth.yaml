# In sdk/js:
#   npm ci && npm run build && berth up -f examples/berth.yaml
kind: Game
name: hands
command: [node, ./server.mjs]
ports: {game: tcp}
ready: {sdk: berth}
---
kind: Fleet
name: hands
game: hands
warm: 1
max: 10
seats: 2
---
kind: Matchmaker
name: hands
fleet: hands
rules: ./hands.json
acceptTimeout: 20s
backfill: true
