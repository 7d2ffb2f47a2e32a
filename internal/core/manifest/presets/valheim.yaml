# Valheim, unlisted. Untried. It cannot be bound to one address, so a firewall has to close the node's --ports
# for a world. It also takes the port after its own for queries, which Berth does not relay.
command:
  - "{{option.install}}/valheim_server.x86_64"
  - -nographics
  - -batchmode
  - -name
  - "{{option.name}}"
  - -port
  - "{{port.game}}"
  - -world
  - "{{option.world}}"
  - -savedir
  - "{{dir}}"
  - -public
  - "0"
directory: "{{option.install}}"
ports: {game: udp}
defaults: {install: /opt/valheim, name: Berth, world: Dedicated}
env: {SteamAppId: "892970", LD_LIBRARY_PATH: "{{option.install}}/linux64"}
ready: {log: "Game server connected", timeout: 10m}
# It has no console, and saves at this signal.
stop: {signal: SIGINT, timeout: 2m}
