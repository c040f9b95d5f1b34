version: "2"
run:
  build-tags: [cluster, peers]
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, revive, unconvert, unparam]
  settings:
    misspell:
      locale: UK
      mode: restricted
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
        - name: error-strings
        - name: indent-error-flow
        - name: var-naming
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
