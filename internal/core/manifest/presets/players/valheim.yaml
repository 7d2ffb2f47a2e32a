# Valheim. Untried: written from published logs. No line has both id and name, so they are paired in order of arrival.
namespace: steam
prefix: '(?P<month>\d\d)/(?P<day>\d\d)/(?P<year>\d{4}) (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d): +'
rules:
  # This comes before the password is checked.
  - means: note
    match: 'Got connection SteamID (?P<id>\d+)'
  # A death.
  - means: ignore
    match: 'Got character ZDOID from .* : 0:0'
  # Each respawn repeats this.
  - means: join
    match: 'Got character ZDOID from (?P<name>.+) : -?\d+:\d+'
    repeats: true
  - means: leave
    match: 'Closing socket (?P<id>\d+)'
    repeats: true
