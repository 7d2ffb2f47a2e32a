# Paper, which has a watchdog of its own. Untried. It starts only with an eula.txt in which you accept Mojang's terms.
command: [java, "-Xmx{{option.heap}}", -Ddisable.watchdog=true, -jar, "{{option.jar}}", --nogui]
ports: {game: tcp}
queries: minecraft
defaults: {jar: paper.jar, heap: 2G}
files:
  server.properties:
    merge: true
    # The watchdog would take a freeze for one long tick, and kill the server as it wakes.
    text: |
      server-ip={{bind}}
      server-port={{port.game}}
      max-players={{seats}}
      max-tick-time=-1
ready: {log: '^\[[^\]]*\][^:]*: Done \([\d.,]+s\)!', timeout: 10m}
save:
  console: [save-all flush]
  done: '^\[[^\]]*\][^:]*: Saved the game$'
  failed: '^\[[^\]]*\][^:]*: Unable to save the game'
  timeout: 5m
stop:
  notice: "say This server stops in {{stop.seconds}} seconds ({{stop.reason}})"
  console: [stop]
  timeout: 2m
