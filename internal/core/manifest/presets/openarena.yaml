# OpenArena 0.8.8 on ioquake3. "dedicated 1" is a LAN server; the masters are cleared as well.
command:
  - openarena-server
  - +set
  - dedicated
  - "1"
  - +set
  - sv_master1
  - '""'
  - +set
  - sv_master2
  - '""'
  - +set
  - net_enabled
  - "1"
  - +set
  - net_ip
  - "{{bind}}"
  - +set
  - net_port
  - "{{port.game}}"
  - +set
  - sv_maxclients
  - "{{seats}}"
  - +map
  - "{{option.map}}"
ports: {game: udp}
queries: quake3
defaults: {map: oa_dm1}
ready:
  probe: {sendHex: "ffffffff 676574696e666f 2078", expect: infoResponse} # "getinfo x"
health: {timeout: 1m}
stop:
  notice: "say This server stops in {{stop.seconds}} seconds ({{stop.reason}})"
  console: [quit]
