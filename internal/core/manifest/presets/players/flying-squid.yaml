# flying-squid 1.12. It takes any name, also twice, and a line break in chat forges a whole line.
promoted: true
sharedNames: true
prefix: '(?:> )*(?P<month>[A-Z][a-z]+) (?P<day>\d\d?)[a-z]{2} (?P<year>\d{4}), (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d) '
rules:
  # Chat, /me and /say look like the join or leave of a player called "<x> y". Only a real join is followed by a spawn.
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
  - means: note
    match: 'Kicking (?P<name>.+) for ''(?P<reason>.+)'''
  - means: start
    match: '\[INFO\]: Server listening on port \d+, version [\d.]+ \(path: .*\)'
