version: 1
description: Partitions are emptied, added and replaced by a file, also by two steps at once.
topology: {star: [mgr, a, b]}
subnet:
  bring_up: sm
  partitions:
    blue: {pkey: 0x10, full: [a, b]}
steps:
  - {id: empty, do: set_partition, partition: blue, full: []}
  - {id: add, do: set_partition, partition: green, pkey: 0x11, full: a, limited: b}
  - {id: in-blue, after: add, do: stream, transport: ud, from: a, to: b, partition: blue, size: 8B, count: 1}
  - {id: in-green, after: add, do: stream, transport: ud, from: a, to: b, partition: green, size: 8B, count: 1}
  - {id: replace, at: 1ms, do: set_partition, partitions: grey.conf}
  - {id: in-grey, after: replace, do: stream, transport: ud, from: a, to: b, partition: grey, size: 8B, count: 1}
  - {id: again, at: 2ms, do: set_partition, partitions: grey.conf}
expect:
  - {metric: status, of: in-blue, is: failed}
  - {metric: messages, of: in-green, is: 1}
  - {metric: messages, of: in-grey, is: 1}
  - {metric: pkeys, of: a, is: [0x7fff, 0x8012]}
  - {metric: pkeys, of: mgr, is: [0x8012, 0xffff]}
  - {count: {event: tx, mad.method: set, time: 2ms..}, is: 0}
