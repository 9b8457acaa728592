version: 1
description: Under OpenSM a step asks once for each of its paths before its clock starts, unless it names both SL and MTU.
topology: {star: [mgr, a, b, c]}
subnet: {bring_up: opensm}
steps:
  - {id: asks, do: stream, from: a, to: [b, c], count: 2, size: 8B}
  - {id: named, do: stream, from: b, to: c, count: 1, sl: 0, mtu: 4096B}
faults:
  - {id: slow, do: delay, by: 100ms, match: {node: a, mad.attr: path_record, mad.class: sa}}
expect:
  - {count: {event: tx, node: a, mad.class: sa, mad.attr: path_record}, is: 2}
  - {count: {event: tx, node: b, mad.class: sa}, is: 0}
  - {count: {event: tx, step: asks, time: ..200ms}, is: 0}
  - {metric: duration, of: asks, is: ..10us}
