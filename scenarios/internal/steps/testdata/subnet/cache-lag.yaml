version: 1
description: A lagging cache is whole when its port becomes active, and the run waits for a later refresh.
topology: {star: [mgr, a, b]}
subnet:
  bring_up: sm
  partitions:
    blue: {pkey: 0x10, full: [a, b]}
nodes:
  - {select: [a, b], pkey_cache_lag: 5ms}
steps:
  - {id: flow, do: stream, from: a, to: b, partition: blue, size: 8B, count: 10}
  - {id: evict, at: 1ms, do: set_partition, partition: blue, full: [a]}
expect:
  - {metric: messages, of: flow, is: 10}
  - {count: {event: pkey_change, node: b, time: ..0s}, is: 1}
  - {count: {event: pkey_change, node: b, time: 0s..6ms}, is: 0}
  - {count: {event: pkey_change, node: b, time: 6ms..7ms}, is: 1}
  - {metric: pkeys, of: b, is: [0xffff]}
