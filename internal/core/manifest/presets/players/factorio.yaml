# Factorio. Untried: written from published logs. Chat has a tag of its own.
prefix: '(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d) (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d) '
rules:
  - means: join
    match: '\[JOIN\] (?P<name>.+) joined the game'
  - means: leave
    match: '\[LEAVE\] (?P<name>.+) left the game'
  - means: leave
    match: '\[(?:KICK|BAN)\] (?P<name>\S+) was (?P<reason>kicked|banned) by .*'
    repeats: true
