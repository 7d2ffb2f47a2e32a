# Paper and Spigot, on the console or in latest.log. Untried: written from published logs.
# A name is one word, and chat starts with "<", "[" or "*", so no chat can match. The address follows the join.
namespace: minecraft
prefix: '[>\s]*\[(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?: INFO\]|\] \[[^\]]+/INFO\]): '
rules:
  - means: note
    match: 'UUID of player (?P<name>\.?\w+) is (?P<id>[[:xdigit:]-]{32,36})'
  - means: note
    match: '(?P<name>\.?\w+)\[[^/\s]*/(?P<address>\S+):\d+\] logged in with entity id .*'
  - means: join
    match: '(?P<name>\.?\w+)(?: \(formerly known as \S+\))? joined the game'
  - means: note
    match: '(?P<name>\.?\w+) lost connection: (?P<reason>.+)'
  - means: leave
    match: '(?P<name>\.?\w+) left the game'
  - means: stop
    match: 'Stopping server'
  - means: start
    match: 'Starting minecraft server version .*'
