version: 1
description: A host that has crashed serves new steps, but none that began before it was back.
topology: {star: [a, b]}
steps:
  - {id: from, do: rmpp, from: b, to: a, size: 1MiB}
  - {id: meanwhile, at: 2ms, do: stream, from: a, to: b, count: 1}
  - {id: flow, at: 1s, do: stream, from: a, to: b, count: 1}
  - {id: bulk, at: 1s, do: rmpp, from: a, to: b, size: 10KiB}
  - {id: old, do: rmpp, from: a, to: b, size: 1MiB}
faults:
  - {id: crash, do: node_down, node: b, at: 1ms, until: 10ms}
expect:
  - {metric: status, of: from, is: failed}
  - {metric: status, of: meanwhile, is: timeout}
  - {metric: status, of: old, is: [timeout, aborted]}
  - {metric: bytes, of: old, is: 0B}
  - {metric: bytes, of: bulk, is: 10KiB}
