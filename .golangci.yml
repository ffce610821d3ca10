version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gocognit
    - gocritic
    - intrange
    - lll
    - misspell
    - modernize
    - nilerr
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        cmd:
          files: ["**/cmd/**"]
          deny:
            - {pkg: kernlens/internal, desc: commands use pipeline and configs}
            - {pkg: kernlens/readers, desc: commands use pipeline and configs}
            - {pkg: kernlens/transforms, desc: commands use pipeline and configs}
            - {pkg: kernlens/writers, desc: commands use pipeline and configs}
        below-the-pipeline:
          files: ["**/configs/**", "**/internal/**", "**/readers/**", "**/transforms/**", "**/writers/**"]
          deny:
            - {pkg: kernlens/pipeline, desc: imports point down}
        configs-users:
          files: ["**/internal/**", "**/readers/**", "**/transforms/**", "**/writers/**"]
          deny:
            - {pkg: kernlens/configs, desc: the pipeline passes settings down}
        readers-users:
          files: ["**/configs/**", "**/internal/**", "**/transforms/**", "**/writers/**", "!$test"]
          deny:
            - {pkg: kernlens/readers, desc: only the pipeline joins the stages}
        transforms-users:
          files: ["**/configs/**", "**/internal/**", "**/readers/**", "**/writers/**"]
          deny:
            - {pkg: kernlens/transforms, desc: only the pipeline joins the stages}
        writers-users:
          files: ["**/configs/**", "**/internal/**", "**/readers/**", "**/transforms/**"]
          deny:
            - {pkg: kernlens/writers, desc: only the pipeline joins the stages}
        transforms:
          files: ["**/transforms/**", "!$test"]
          deny:
            - {pkg: os, desc: transforms open no file}
            - {pkg: kernlens/internal/regular, desc: transforms open no file}
    errcheck:
      # Deferred closes are of files that were only read, or of scratch folders.
      exclude-functions: [(*os.File).Close, (io.Closer).Close, os.RemoveAll]
    exhaustive:
      default-signifies-exhaustive: true
    misspell:
      ignore-rules: [rela] # ELF's relocations
    lll:
      line-length: 160
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments: [{allowedPackages: [github.com/mmcloughlin/avo/build, github.com/mmcloughlin/avo/operand]}]
    staticcheck:
      dot-import-whitelist: [github.com/mmcloughlin/avo/build, github.com/mmcloughlin/avo/operand]
  exclusions:
    rules:
      # A column's tag cannot be split.
      - {linters: [lll], source: '`col:"'}

formatters:
  enable: [goimports]
  settings:
    goimports:
      local-prefixes: [kernlens]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
