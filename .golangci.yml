version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - misspell
    - nilnesserr
    - revive
    - unconvert
    - unparam
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
        - name: error-strings
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
  exclusions:
    rules:
      # Test helpers take options that only some tests need.
      - path: _test\.go
        linters: [unparam]
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
