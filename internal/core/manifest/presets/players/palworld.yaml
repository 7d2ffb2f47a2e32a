# Palworld 0.2 and later. Untried: written from published logs. An id starts with its platform, such as "steam_" or "gdk_".
prefix: '\[(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d) (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)\] '
rules:
  - means: ignore
    match: '\[CHAT\] .*|\[LOG\] .* executed the command\. .*'
  - means: note
    match: '\[LOG\] (?P<name>.+) (?P<address>\S+) connected the server\. \(User id: (?P<namespace>[a-z0-9]+)_(?P<id>\w+)(?:, [^()]*)?\)'
  - means: join
    match: '\[LOG\] (?P<name>.+) joined the server\. \(User id: (?P<namespace>[a-z0-9]+)_(?P<id>\w+)(?:, [^()]*)?\)'
  - means: leave
    match: '\[LOG\] .* left the server\. \(User id: (?P<namespace>[a-z0-9]+)_(?P<id>\w+)(?:, [^()]*)?\)'
