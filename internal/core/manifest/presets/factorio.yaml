# Factorio's headless server, unlisted. Untried. It makes no map by itself: import a directory with saves/world.zip.
command:
  - "{{option.install}}/bin/x64/factorio"
  - --config
  - "{{dir}}/config.ini"
  - --start-server
  - "{{dir}}/saves/world.zip"
  - --server-settings
  - "{{dir}}/server-settings.json"
  - --bind
  - "{{bind}}"
  - --port
  - "{{port.game}}"
ports: {game: udp}
defaults: {install: /opt/factorio}
files:
  config.ini:
    merge: true
    text: |
      [path]
      read-data={{option.install}}/data
      write-data={{dir}}
  server-settings.json:
    text: |
      {"name": "Berth", "description": "", "max_players": {{seats}}, "visibility": {"public": false, "lan": false}}
ready: {log: 'changing state from\(CreatingGame\) to\(InGame\)', timeout: 5m}
save:
  console: [/server-save]
  done: '^ *[\d.]+ Info \S+ Saving finished$'
  timeout: 5m
stop: {console: [/quit], timeout: 2m}
