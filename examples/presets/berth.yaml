# Unchanged games from Debian's packages. With "warm: 0" nothing runs until you spawn it:
#   apt install teeworlds-server openttd openttd-opengfx minetest-server openarena-server
#   berth up -f examples/presets/berth.yaml
#   berth spawn teeworlds --option map=ctf2 --option gametype=ctf
kind: Fleet
name: teeworlds
game: teeworlds
timeLimit: 30m
options:
  map: {pattern: "(dm|ctf)[1-9]"}
  gametype: {values: [dm, tdm, ctf]}
---
kind: Fleet
name: openarena
game: openarena
timeLimit: 30m
options:
  map: {pattern: "oa_[a-z0-9]+"}
---
kind: Fleet
name: openttd
game: openttd
timeLimit: 4h
---
# A game can start from a preset and change some of it.
kind: Game
name: small-minetest
preset: minetest
logs: {size: 1MiB, files: 2}
---
kind: Fleet
name: minetest
game: small-minetest
seats: 8
timeLimit: 2h
