version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errname
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Sleep|After|Tick|NewTimer|NewTicker)$
          msg: model code has no wall clock; use sim
    # A folder imports only from the floors below its own (docs/architecture.md).
    # Tests may reach up, to run their package on a testbed.
    depguard:
      rules:
        scenarios:
          files: ["${base-path}/scenarios/**", "!$test"]
          deny:
            - {pkg: github.com/ibfab/ibfab/cmd, desc: not below scenarios}
        bridge:
          files: ["${base-path}/bridge/**", "!$test"]
          deny:
            - {pkg: github.com/ibfab/ibfab/cmd, desc: not below bridge}
            - {pkg: github.com/ibfab/ibfab/scenarios, desc: not below bridge}
        hca:
          files: ["${base-path}/hca/**", "!$test"]
          deny:
            - {pkg: github.com/ibfab/ibfab/cmd, desc: not below hca}
            - {pkg: github.com/ibfab/ibfab/scenarios, desc: not below hca}
            - {pkg: github.com/ibfab/ibfab/bridge, desc: not below hca}
            - {pkg: github.com/ibfab/ibfab/switch, desc: not below hca}
        switch:
          files: ["${base-path}/switch/**", "!$test"]
          deny:
            - {pkg: github.com/ibfab/ibfab/cmd, desc: not below switch}
            - {pkg: github.com/ibfab/ibfab/scenarios, desc: not below switch}
            - {pkg: github.com/ibfab/ibfab/bridge, desc: not below switch}
            - {pkg: github.com/ibfab/ibfab/hca, desc: not below switch}
        mad:
          files: ["${base-path}/mad/**", "!$test"]
          deny:
            - {pkg: github.com/ibfab/ibfab/cmd, desc: not below mad}
            - {pkg: github.com/ibfab/ibfab/scenarios, desc: not below mad}
            - {pkg: github.com/ibfab/ibfab/bridge, desc: not below mad}
            - {pkg: github.com/ibfab/ibfab/hca, desc: not below mad}
            - {pkg: github.com/ibfab/ibfab/switch, desc: not below mad}
        rmpp:
          files: ["${base-path}/rmpp/**", "!$test"]
          deny:
            - {pkg: github.com/ibfab/ibfab/cmd, desc: not below rmpp}
            - {pkg: github.com/ibfab/ibfab/scenarios, desc: not below rmpp}
            - {pkg: github.com/ibfab/ibfab/bridge, desc: not below rmpp}
            - {pkg: github.com/ibfab/ibfab/hca, desc: not below rmpp}
            - {pkg: github.com/ibfab/ibfab/switch, desc: not below rmpp}
            - {pkg: github.com/ibfab/ibfab/mad, desc: not below rmpp}
        fabric:
          files: ["${base-path}/fabric/**", "!$test"]
          deny:
            - {pkg: github.com/ibfab/ibfab/cmd, desc: not below fabric}
            - {pkg: github.com/ibfab/ibfab/scenarios, desc: not below fabric}
            - {pkg: github.com/ibfab/ibfab/bridge, desc: not below fabric}
            - {pkg: github.com/ibfab/ibfab/hca, desc: not below fabric}
            - {pkg: github.com/ibfab/ibfab/switch, desc: not below fabric}
            - {pkg: github.com/ibfab/ibfab/mad, desc: not below fabric}
            - {pkg: github.com/ibfab/ibfab/rmpp, desc: not below fabric}
        sim:
          files: ["${base-path}/sim/**", "!$test"]
          deny:
            - {pkg: github.com/ibfab/ibfab/cmd, desc: not below sim}
            - {pkg: github.com/ibfab/ibfab/scenarios, desc: not below sim}
            - {pkg: github.com/ibfab/ibfab/bridge, desc: not below sim}
            - {pkg: github.com/ibfab/ibfab/hca, desc: not below sim}
            - {pkg: github.com/ibfab/ibfab/switch, desc: not below sim}
            - {pkg: github.com/ibfab/ibfab/mad, desc: not below sim}
            - {pkg: github.com/ibfab/ibfab/rmpp, desc: not below sim}
            - {pkg: github.com/ibfab/ibfab/fabric, desc: not below sim}
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/ibfab/ibfab/cmd, desc: not below internal}
            - {pkg: github.com/ibfab/ibfab/scenarios, desc: not below internal}
            - {pkg: github.com/ibfab/ibfab/bridge, desc: not below internal}
            - {pkg: github.com/ibfab/ibfab/hca, desc: not below internal}
            - {pkg: github.com/ibfab/ibfab/switch, desc: not below internal}
            - {pkg: github.com/ibfab/ibfab/mad, desc: not below internal}
            - {pkg: github.com/ibfab/ibfab/rmpp, desc: not below internal}
            - {pkg: github.com/ibfab/ibfab/fabric, desc: not below internal}
            - {pkg: github.com/ibfab/ibfab/sim, desc: not below internal}
  exclusions:
    rules:
      - path-except: ^(sim|fabric|hca|switch|mad|rmpp)/
        linters: [forbidigo]
      - path: _test\.go$
        linters: [forbidigo]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/ibfab/ibfab]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
