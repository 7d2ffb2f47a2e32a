# $PORT is a free port.
kind: World
name: campfire
game: campfire
region: eu
ports: {game: $PORT}
sleep: {after: 5s, traffic: 5s, mode: freeze}
gateway: {wakesPerHour: 1000}
