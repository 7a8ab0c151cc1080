version: "2"
run:
  build-tags: [agents]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nolintlint, unconvert, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [cancelled]
  exclusions:
    # Closing, removing and printing to the terminal have no useful recovery.
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
