version: "2"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/berth/berth]

issues:
  max-same-issues: 0
  max-issues-per-linter: 0

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - (*github.com/coder/websocket.Conn).CloseNow
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: decisions take the time as an input
    # Imports point one way: cli to control or node, those to serversdk, all to core.
    depguard:
      rules:
        core:
          files: ["**/internal/core/**", "!$test"]
          list-mode: lax
          allow: [github.com/berth/berth/internal/core, net/netip]
          deny:
            - {pkg: github.com/berth/berth, desc: core imports only core}
            - {pkg: os, desc: core does no I/O}
            - {pkg: net, desc: core does no I/O}
            - {pkg: database, desc: core does no I/O}
            - {pkg: log, desc: core does no I/O}
        control:
          files: ["**/internal/control/**"]
          deny:
            - {pkg: github.com/berth/berth/internal/node, desc: control and node meet only in link}
            - {pkg: github.com/berth/berth/internal/cli, desc: imports point away from cli}
        node:
          files: ["**/internal/node/**"]
          deny:
            - {pkg: github.com/berth/berth/internal/control, desc: control and node meet only in link}
            - {pkg: github.com/berth/berth/internal/cli, desc: imports point away from cli}
        lan:
          files: ["${config-path}/lan/**"]
          list-mode: lax
          allow: [github.com/berth/berth/lan]
          deny:
            - {pkg: github.com/berth/berth, desc: lan needs nothing else of Berth}
        below-the-roles:
          files: ["$all", "!**/cmd/**", "!**/internal/cli/**", "!**/internal/control/**", "!**/internal/node/**", "!**/bench/**", "!**/campaign/**", "!**/e2e/released_linux_test.go"]
          deny:
            - {pkg: github.com/berth/berth/internal/control, desc: only cli puts roles together}
            - {pkg: github.com/berth/berth/internal/node, desc: only cli puts roles together}
            - {pkg: github.com/berth/berth/internal/cli, desc: imports point away from cli}
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - {path-except: ^internal/core/, linters: [forbidigo]}
      - {path: _test\.go$, linters: [forbidigo, gocognit]}
