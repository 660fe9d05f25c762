version: "2"

run:
  build-tags: [integration, soak]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - nolintlint
    - revive
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        product:
          list-mode: lax
          files: ["!$test", "!**/internal/testbench/**", "!**/tests/**", "!**/cmd/juju-local/**", "!**/internal/pack/**"]
          deny:
            - {pkg: opensearch-charm/internal/testbench, desc: the product never imports the test bench}
        parts:
          list-mode: lax
          files: ["**/charm/opensearch/internal/**"]
          allow:
            - opensearch-charm/charm/opensearch/internal/unit$
            - opensearch-charm/charm/opensearch/internal/live$
            - opensearch-charm/charm/opensearch/internal/workload$
          deny:
            - {pkg: opensearch-charm/charm/opensearch/internal, desc: "no part imports another: add to its Needs, in opensearch.go"}
        container:
          list-mode: lax
          files: ["**/charm/opensearch/internal/**", "!**/charm/opensearch/internal/workload/**"]
          deny:
            - {pkg: opensearch-charm/containers, desc: only the workload package touches the container}
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      # Whether a test can go on after a failure is its author's call.
      disable: [require-error]
    thelper:
      test: {begin: false}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
