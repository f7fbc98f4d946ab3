version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # Many errors here are whole sentences, shown to the user as they are.
      checks: [all, -ST1005, -QF1008]
  exclusions:
    presets:
      - std-error-handling
    paths:
      - node_modules
    rules:
      - linters: [revive]
        text: ^error-strings
      # A method that implements an interface reads better with its parameters named.
      - linters: [revive]
        text: ^unused-parameter

formatters:
  enable:
    - gofmt
    - goimports
  exclusions:
    paths:
      - node_modules

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
