# OpenTTD 13. Lines have a time only with gui.show_date_in_logs. A name is too short to hold the words of a rename.
promoted: true
prefix: '(?:\[(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d) (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)\] \x{200e}?)?'
rules:
  - means: ignore
    match: '\[(?:All|Team|Private)\] .*'
  - means: join
    match: 'dbg: \[net\] \[server\] Client #(?P<slot>\d+) \((?P<address>[^\s)]*)\) joined as (?P<name>.*)'
  - means: rename
    match: '\*\*\* (?P<name>.+) has changed their name to (?P<newName>.+)'
  - means: note
    match: '\*\*\* (?P<name>.+) has left the game \((?P<reason>[^()]+)\)'
  - means: note
    match: '\*\*\* (?P<name>.+) (?P<reason>was kicked)\. Reason: \(.*\)'
  # Every status query ends with this line too.
  - means: leave
    match: 'dbg: \[net\] \[server\] Client #(?P<slot>\d+) closed connection'
    repeats: true
  - means: stop
    match: 'dbg: \[net\] Shutting down network'
  - means: start
    match: 'dbg: \[net\] Starting dedicated server, version .*'
