version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
  settings:
    # CONTRIBUTING.md has the map that these rules keep.
    depguard:
      rules:
        client:
          files: ["**/client/**", "!**/test/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/waybill/waybill/client/wire]
        lib:
          files: ["**/internal/lib/**", "!$test"]
          list-mode: lax
          allow: [github.com/waybill/waybill/internal/lib]
          deny:
            - {pkg: github.com/waybill/waybill, desc: a tool knows nothing of Waybill}
        rules:
          files: ["**/internal/{exchange,exchange/mes,relay,relay/field,relay/template,outbox,mailbox,admin,admin/*}/*.go", "!$test"]
          deny:
            - {pkg: net/http, desc: the rules know no transport}
            - {pkg: github.com/waybill/waybill/internal/relay/backend, desc: the rules know no transport}
        shared-by-protocols:
          files: ["**/internal/relay/backend/*.go", "!$test"]
          deny:
            - {pkg: net/http, desc: only backend/http1 speaks HTTP}
        no-drivers:
          files: ["**/internal/{exchange,exchange/mes,relay,outbox}/*.go", "**/internal/{route,mailbox,admin,auth,server,config}/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: &driver declare an interface and leave the driver to its own package}
            - {pkg: github.com/aws, desc: *driver}
            - {pkg: github.com/jackc, desc: *driver}
            - {pkg: github.com/twmb, desc: *driver}
            - {pkg: modernc.org/sqlite, desc: *driver}
            - {pkg: github.com/waybill/waybill/internal/lib/awsenv, desc: *driver}
            - {pkg: github.com/waybill/waybill/internal/exchange/blob/, desc: *driver}
            - {pkg: github.com/waybill/waybill/internal/exchange/scan/, desc: *driver}
            - {pkg: github.com/waybill/waybill/internal/outbox/kafka, desc: *driver}
            - {pkg: github.com/waybill/waybill/internal/outbox/webhook, desc: *driver}
            - {pkg: github.com/waybill/waybill/internal/relay/backend, desc: *driver}
            - {pkg: github.com/waybill/waybill/internal/store/postgres, desc: *driver}
            - {pkg: github.com/waybill/waybill/internal/store/sqlite, desc: *driver}
        exchange:
          files: ["**/internal/exchange/**"]
          deny:
            - {pkg: github.com/waybill/waybill/internal/relay, desc: &apart only internal/route joins the exchange and the relay}
        relay:
          files: ["**/internal/relay/**"]
          deny:
            - {pkg: github.com/waybill/waybill/internal/exchange, desc: *apart}
        mes:
          files: ["**/internal/**", "!**/internal/app/**", "!$test"]
          deny:
            - {pkg: github.com/waybill/waybill/internal/exchange/mes, desc: MES's legacy is reached through exchange.Legacy}
        doors:
          files: ["**/internal/server/**", "!$test"]
          deny:
            - {pkg: github.com/waybill/waybill/internal/store$, desc: &door a door only parses and renders}
            - {pkg: github.com/waybill/waybill/internal/exchange/blob, desc: *door}
        below-the-doors:
          files: ["**/internal/**", "!**/internal/{server,telemetry,app}/**", "!$test"]
          deny:
            - {pkg: github.com/waybill/waybill/internal/server, desc: only app puts doors before the services}
        below-the-commands:
          files: ["**/internal/**", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/waybill/waybill/internal/app, desc: only the commands run a hub}
            - {pkg: github.com/waybill/waybill/internal/cli, desc: only cmd/waybill runs the commands}
            - {pkg: github.com/waybill/waybill/client$, desc: the hub shares only client/wire with its clients}
        product:
          files: ["**/{cmd,internal,client}/**", "!**/test/**", "!**/*test/*.go", "!$test"]
          deny:
            - {pkg: github.com/waybill/waybill/test, desc: that is for tests}
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: '^admin\.(Service|Reader)\.(Store|Exchange|Accounts)$'
          msg: &principal a door goes through a call that takes the principal
        - pattern: '^relay\.Ledger\.(Store|Submit|Enqueue|Settle|Cancel|Purge|Reprocess.*|Resolve.*|Reverse)$'
          msg: *principal
        - pattern: '^outbox\.Outbox\.(Park|Retry.*|Drop.*)$|^control\.Service\.(Pause|Resume|Revoke)$|^account\.Service\.(Add|Change|Disable|Enable|AddCredential|RemoveCredential)$'
          msg: *principal
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB,*rapid.T"}]
        - name: context-keys-type
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: time-equal
        - name: var-naming
  exclusions:
    rules:
      # That rule is for the doors.
      - linters: [forbidigo]
        path-except: ^internal/server/
      - linters: [forbidigo]
        path: _test\.go$
      # Nobody is left to tell. A Close that makes a write durable is not deferred.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\('
      # Output to a terminal or to a client that has gone has no second channel.
      - linters: [errcheck]
        text: 'fmt\.Fprint(f|ln)?`'
      # In a test, a failed write or close shows in the assertion that follows.
      - linters: [errcheck]
        path: _test\.go$
        text: '\.(Close|Write|WriteString)`'
      # Test helpers name their inputs for the reader, and close bodies for their callers.
      - linters: [bodyclose, unparam]
        path: _test\.go$

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
