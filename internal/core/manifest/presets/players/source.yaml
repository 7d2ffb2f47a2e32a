# Source games and CS2, with "log on". Untried: written from published logs.
# The slot is the user id, which counts up. A name is too short to hold a whole line of another player.
namespace: steam
prefix: '(?:L )?(?P<month>\d\d)/(?P<day>\d\d)/(?P<year>\d{4}) - (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?:\.\d+)?(?::| -) '
rules:
  - means: ignore
    match: '".*>" say(?:_team)? ".*'
  - means: ignore
    match: '".*<\d+><BOT><[^<>]*>" (?:connected, address "[^"]*"|entered the game|disconnected.*|changed name to ".*")'
  - means: rename
    match: '".*?<(?P<slot>\d+)><[^<>]*><[^<>]*>" changed name to "(?P<newName>.*)"'
  - means: leave
    match: '".*?<(?P<slot>\d+)><[^<>]*><[^<>]*>" disconnected(?: \(reason "(?P<reason>.*?)(?:"\))?)?'
  - means: note
    match: '"(?P<name>.*)<(?P<slot>\d+)><(?:(?P<id>STEAM_\d:\d:\d+|\[U:\d:\d+\])|[^<>]*)><[^<>]*>" (?:connected, address "(?P<address>[^"]*)"|STEAM USERID validated)'
  # A map change repeats this.
  - means: join
    match: '"(?P<name>.*)<(?P<slot>\d+)><(?:(?P<id>STEAM_\d:\d:\d+|\[U:\d:\d+\])|[^<>]*)><[^<>]*>" entered the game'
    repeats: true
