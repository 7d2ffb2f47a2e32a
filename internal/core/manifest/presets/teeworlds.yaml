# Teeworlds 0.7. It announces itself to the master servers unless sv_register is 0.
command: [teeworlds-server, -f, server.cfg]
ports: {game: udp}
queries: teeworlds
defaults: {map: dm1, gametype: dm, name: Berth}
files:
  server.cfg:
    text: |
      sv_register 0
      bindaddr {{bind}}
      sv_port {{port.game}}
      sv_name "{{option.name}}"
      sv_map "{{option.map}}"
      sv_gametype "{{option.gametype}}"
      sv_max_clients {{seats}}
      sv_player_slots {{seats}}
ready:
  # A token request. The server ignores one that is not padded, and echoes the client's token.
  probe: {sendHex: "04 0000 ffffffff 05 42525448", padTo: 520, expectHex: "42525448 05"}
health: {timeout: 1m}
