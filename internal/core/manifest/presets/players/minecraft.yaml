# Minecraft's own server, and Forge. Untried: written from published logs.
# A name is one word, and chat starts with "<", "[" or "*", so no chat can match.
namespace: minecraft
sharedNames: true # for flying-squid; Minecraft's own players have an id
prefix: '\[(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)\] |(?:> )*(?P<month>[A-Z][a-z]+) (?P<day>\d\d?)[a-z]{2} (?P<year>\d{4}), (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d) '
rules:
  - means: note
    match: '\[[^\]]+/INFO\](?: \[[^\s\]]+\])?: UUID of player (?P<name>\.?\w+) is (?P<id>[[:xdigit:]-]{32,36})'
  - means: note
    match: '\[Server thread/INFO\](?: \[[^\s\]]+\])?: (?P<name>\.?\w+)\[[^/\s]*/(?P<address>\S+):\d+\] logged in with entity id .*'
  - means: join
    match: '\[Server thread/INFO\](?: \[[^\s\]]+\])?: (?P<name>\.?\w+)(?: \(formerly known as \S+\))? joined the game'
  - means: note
    match: '\[Server thread/INFO\](?: \[[^\s\]]+\])?: (?P<name>\.?\w+) lost connection: (?P<reason>.+)'
  - means: leave
    match: '\[Server thread/INFO\](?: \[[^\s\]]+\])?: (?P<name>\.?\w+) left the game'
  - means: stop
    match: '\[Server thread/INFO\](?: \[[^\s\]]+\])?: Stopping server'
  - means: start
    match: '\[Server thread/INFO\](?: \[[^\s\]]+\])?: Starting minecraft server version .*'
  # flying-squid speaks the same protocol. These rules and the second form of the prefix read its log.
  - means: maybe-join
    match: '\[INFO\]: (?P<name>(?:<.*>|\*|\[CHAT\]:)(?: .*)?) \((?P<address>[[:xdigit:].:]+|undefined)\) connected'
  - means: leave
    match: '\[INFO\]: (?P<name>(?:<.*>|\*|\[CHAT\]:)(?: .*)?) disconnected'
    repeats: true
  - means: join
    match: '\[INFO\]: (?P<name>.+) \((?P<address>[[:xdigit:].:]+|undefined)\) connected'
  - means: confirm
    match: '\[INFO\]: Position written, spawning player\.\.\.'
  - means: leave
    match: '\[INFO\]: (?P<name>.+) disconnected'
  - means: stop
    match: 'Server shutting down\.\.\.'
