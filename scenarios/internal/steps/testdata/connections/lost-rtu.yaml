version: 1
description: With every RTU lost, the first ping establishes the server's end, which then answers at once.
topology: {star: [a, b]}
sweep:
  op: [send, write, read]
steps:
  - {id: ping, do: pingpong, from: a, to: b, connect: cm, op: $op, count: 5}
  - {id: later, do: wait, for: 10s}
faults:
  - {id: lost, do: drop, match: {mad.attr: rtu}}
expect:
  - {metric: duration, of: ping, is: ..1ms}
  - {count: {event: tx, mad.attr: rep}, is: 1}
  - {count: {event: tx, mad.attr: drep}, is: 1}
