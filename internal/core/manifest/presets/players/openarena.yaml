# OpenArena 0.8.8. It logs no time and no address, and the client makes up its own id.
promoted: true
namespace: openarena
# On a terminal, the server rubs out its prompt before each line.
prefix: '(?:(?:tty)?\](?:\x08 \x08)+)*'
rules:
  - means: ignore
    match: '(?:say|sayteam|tell): .*'
  # The place of "skill" matters, because a player may call a model that.
  - means: bot
    match: 'ClientUserinfoChanged: (?P<slot>\d+) n\\[^\\]*(?:\\[^\\]*\\[^\\]*)*\\skill\\[^\\]*(?:\\[^\\]*\\[^\\]*)*\\?'
  - means: note
    match: 'ClientUserinfoChanged: (?P<slot>\d+) n\\(?P<name>[^\\]*)\\t\\.*?(?:\\id\\(?P<id>[^\\]*))?'
  # Chat is echoed with its sender's name at the start of the line, and this byte after the name.
  # The two rules above are safe from it, because no name has a backslash.
  - means: ignore
    match: '.*\x19.*'
  # A change of map or team repeats this.
  - means: join
    match: 'ClientBegin: (?P<slot>\d+)'
    repeats: true
  - means: note
    match: 'broadcast: print "(?P<name>.*)\^7 (?P<reason>timed out|was kicked)\\n"'
  - means: leave
    match: 'ClientDisconnect: (?P<slot>\d+)'
  - means: stop
    match: '----- Server Shutdown \([^^]*\) -----'
  - means: start
    match: '--- Common Initialization Complete ---'
