# Terraria. Untried. A bare connection fills one of its slots or crashes it, so it is never probed.
command: ["{{option.install}}/TerrariaServer.bin.x86_64", -config, "{{dir}}/serverconfig.txt", -ip, "{{bind}}"]
ports: {game: tcp}
defaults: {install: /opt/terraria, name: Berth, size: "1"}
files:
  serverconfig.txt:
    merge: true
    text: |
      port={{port.game}}
      maxplayers={{seats}}
      world={{dir}}/world.wld
      worldname={{option.name}}
      autocreate={{option.size}}
      upnp=0
ready: {log: "Server started$", timeout: 15m}
# It confirms no save, and saves as it exits.
stop:
  notice: "say This server stops in {{stop.seconds}} seconds ({{stop.reason}})"
  console: [exit]
  timeout: 2m
