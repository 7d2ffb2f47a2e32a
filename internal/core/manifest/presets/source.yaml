# A Source engine server in LAN mode, which lists it nowhere. Untried.
command:
  - "{{option.install}}/srcds_run"
  - -game
  - "{{option.game}}"
  - -norestart
  - -strictportbind
  - -ip
  - "{{bind}}"
  - -port
  - "{{port.game}}"
  - +maxplayers
  - "{{seats}}"
  - +sv_lan
  - "{{option.lan}}"
  - +log
  - "on"
  - +map
  - "{{option.map}}"
directory: "{{option.install}}"
ports: {game: both}
queries: source
defaults: {install: /opt/srcds, game: tf, map: ctf_2fort, lan: "1"}
# A port of both kinds is probed over TCP, where this game speaks only RCON.
ready: {log: 'Started map "', timeout: 5m}
stop:
  notice: "say This server stops in {{stop.seconds}} seconds ({{stop.reason}})"
  console: [quit]
