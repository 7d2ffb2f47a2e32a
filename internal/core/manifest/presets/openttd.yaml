# OpenTTD 13. A "local" game is listed nowhere and uses no relay.
command: [openttd, -D, "{{bind}}:{{port.game}}", -c, "{{dir}}/openttd.cfg", -x]
ports: {game: both}
queries: openttd
defaults: {name: Berth}
files:
  openttd.cfg:
    merge: true
    text: |
      [network]
      server_game_type = local
      use_relay_service = never
      server_name = {{option.name}}
      client_name = host
      max_clients = {{seats}}
ready:
  # The port opens before the map exists, so ask for the game's information. Each probe
  # logs a connection and uses up a client number, which is why there is no health check.
  probe: {sendHex: "03 00 07"}
# It saves at no signal and at no "quit", and starts a new map unless it is told to load one.
save:
  console: [save world]
  done: "^Map successfully saved to "
  failed: "^Saving map failed"
  every: 5m
resume: {file: save/world.sav, arguments: [-g, "{{dir}}/save/world.sav"]}
stop:
  notice: 'say "This server stops in {{stop.seconds}} seconds ({{stop.reason}})"'
  console: [quit]
