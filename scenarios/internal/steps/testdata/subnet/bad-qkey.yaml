version: 1
description: A datagram that strays to QP1 is dropped for its Q_Key, whatever its size, and one trap tells of it.
topology: {star: [mgr, a, b]}
sweep:
  size: [8B, 256B]
subnet: {bring_up: sm}
steps:
  - {id: flow, do: stream, from: a, to: b, transport: ud, size: $size, count: 5}
faults:
  - {id: stray, do: rewrite, match: {step: flow}, set: {qp: 1}}
expect:
  - {count: {event: drop, node: b, reason: bad_qkey}, is: 5}
  - {metric: qkey_violations, of: b, is: 5}
  - {count: {event: rx, node: mgr, mad.method: trap, trap.number: 258}, is: 1}
