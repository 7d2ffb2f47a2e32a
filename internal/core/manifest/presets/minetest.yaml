# Minetest 5.6. Debian's wrapper forces a system-wide configuration and log, so this calls the binary.
command:
  - /usr/lib/minetest/minetestserver
  - --config
  - "{{dir}}/minetest.conf"
  - --world
  - "{{dir}}/world"
  - --gameid
  - "{{option.game}}"
  - --port
  - "{{port.game}}"
  - --logfile
  - ""
ports: {game: udp}
defaults: {game: minetest}
files:
  minetest.conf:
    merge: true
    text: |
      server_announce = false
      serverlist_url =
      ipv6_server = false
      bind_address = {{bind}}
      max_users = {{seats}}
ready:
  # Minetest has no status query; any packet that it answers opens a player connection.
  log: 'ACTION\[Main\]: Server for gameid=".*" listening on '
