# Minetest 5.6. A name has no space, so nothing that a player says can stand where one does.
promoted: true
prefix: '(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d) (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d): '
rules:
  - means: ignore
    match: 'ACTION\[Server\]: CHAT: .*'
  - means: join
    match: 'ACTION\[Server\]: (?P<name>[\w-]+) (?:\[(?P<address>\S*)\] )?joins game\. List of players:(?P<roster>[\w -]*)'
  - means: leave
    match: 'ACTION\[Server\]: (?P<name>[\w-]+) (?:leaves game|(?P<reason>times out))\. List of players:(?P<roster>[\w -]*)'
  - means: stop
    match: 'ACTION\[Main\]: Server: Shutting down'
  - means: stop
    match: '\[Main\]: INFO: signal_handler\(\): .*shutting down\.'
  - means: start
    match: 'ACTION\[Main\]: Server for gameid=".*" listening on .*'
