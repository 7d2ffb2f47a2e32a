# Palworld, unlisted. Untried. It keeps its saves inside its installation, so import that as the world's directory.
command: ["{{dir}}/PalServer.sh", "-multihome={{bind}}", "-port={{port.game}}", "-players={{seats}}"]
ports: {game: udp}
ready: {log: "Running Palworld dedicated server on", timeout: 10m}
stop: {signal: SIGINT, timeout: 2m}
