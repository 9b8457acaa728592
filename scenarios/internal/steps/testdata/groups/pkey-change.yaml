version: 1
description: A member joins again when its partition's key comes back, and takes no notice of other keys.
topology: {star: [mgr, a, b, c]}
subnet:
  bring_up: sm
  partitions: {blue: {pkey: 0x20, full: [a, b, c]}}
steps:
  - {id: join, do: join, from: [a, b, c], group: broadcast, partition: blue}
  - {id: evict, after: join, do: set_partition, partition: blue, full: [a, b]}
  - {id: without, after: evict, do: stream, transport: ud, from: a, group: broadcast, partition: blue, count: 5}
  - {id: admit, after: without, do: set_partition, partition: blue, full: [a, b, c]}
  - {id: with, after: admit, at: 2ms, do: stream, transport: ud, from: a, group: broadcast, partition: blue, count: 5}
  - {id: new, after: with, do: set_partition, partition: red, pkey: 0x30, full: [a, b]}
  - {id: red, after: new, do: join, from: [a, b], group: broadcast, partition: red}
expect:
  - {metric: messages, of: without, is: 5}
  - {metric: messages, of: with, is: 10}
  - {metric: rejoins, of: c, is: 1}
  - {metric: rejoins, of: b, is: 0}
  - {metric: refusals, of: red, is: 0}
