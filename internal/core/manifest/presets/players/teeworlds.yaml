# Teeworlds 0.7. Two players may have one name, so only the slot tells them apart.
promoted: true
prefix: '\[(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d) (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)\]'
rules:
  - means: ignore
    match: '\[(?:chat|teamchat|whisper)\]: .*'
  - means: note
    match: '\[server\]: player has entered the game\. ClientID=(?P<slot>\d+) addr=(?P<address>\S+)'
  # A map change repeats this for everybody. A change of team ends in "team=0->1" instead.
  - means: join
    match: '\[game\]: team_join player=''(?P<slot>\d+):(?P<name>.*)'' team=-?\d+'
    repeats: true
  # This is the only line for a player who goes while the next map loads. It also comes for clients that never joined.
  - means: leave
    match: '\[server\]: client dropped\. cid=(?P<slot>\d+) addr=\S+ reason=''(?P<reason>.*)'''
    repeats: true
  - means: leave
    match: '\[game\]: leave player=''(?P<slot>\d+):.*'''
    repeats: true
  - means: start
    match: '\[server\]: starting\.\.\.'
