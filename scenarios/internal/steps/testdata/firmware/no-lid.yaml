version: 1
description: Before a subnet is configured only a directed route gets through.
topology: {star: [a, b]}
subnet: {bring_up: none}
steps:
  - {id: bulk, do: rmpp, from: a, to: b, size: 1KiB}
  - {id: routed, do: mad, from: a, to: b}
  - {id: directed, do: mad, from: a, route: [1, 2]}
expect:
  - {metric: status, of: bulk, is: failed}
  - {metric: status, of: routed, is: failed}
  - {metric: responses, of: directed, is: 1}
