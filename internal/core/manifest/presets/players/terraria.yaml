# Terraria, in English. Untried: written from published logs. It logs no time and no id.
# The prefix is the console's prompt.
prefix: '(?:: )*'
rules:
  - means: ignore
    match: '(?:<.*> |\*).*'
  # A join takes the address of the last connection.
  - means: note
    match: '(?P<address>\S+:\d+) is connecting\.*'
  - means: join
    match: '(?P<name>.+) has joined\.'
  - means: leave
    match: '(?P<name>.+) has left\.'
