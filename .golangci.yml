version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        rules:
          files: ["**/internal/exchange/*.go", "**/internal/exchange/mes/*.go", "**/internal/relay/*.go", "**/internal/relay/backend/*.go",
                  "**/internal/mailbox/**", "!$test"]
          deny:
            - {pkg: net/http, desc: the rules know no transport}
            - {pkg: database/sql, desc: &driver declare an interface and leave the driver to its own package}
            - {pkg: github.com/aws, desc: *driver}
            - {pkg: github.com/jackc, desc: *driver}
            - {pkg: github.com/twmb, desc: *driver}
            - {pkg: modernc.org/sqlite, desc: *driver}
            - {pkg: github.com/waybill/waybill/internal/exchange/blob/, desc: *driver}
            - {pkg: github.com/waybill/waybill/internal/exchange/scan/, desc: *driver}
            - {pkg: github.com/waybill/waybill/internal/relay/backend/, desc: *driver}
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
