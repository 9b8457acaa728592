version: 1
description: Two tenants share a store without reaching each other, and the SA hides each from the other.

topology: {star: [mgr, store, red-1, red-2, blue-1]}

subnet:
  bring_up: sm
  partitions:
    # The SA is reached through the default partition, so only the manager is a full member of it.
    default: {pkey: 0x7fff, full: [mgr]}
    disks: {pkey: 0x20, full: [store], limited: [red-*, blue-*]}
    red: {pkey: 0x21, full: [red-*]}

steps:
  - {id: to-store, do: stream, transport: ud, from: red-1, to: store, partition: disks, size: 64B, count: 10}
  - {id: to-other, do: stream, transport: ud, from: red-1, to: blue-1, partition: disks, size: 64B, count: 10}
  - {id: seen, do: sa_query, from: blue-1, record: node}
  - {id: admit, at: 1ms, do: set_partition, partition: red, full: [red-*], limited: [blue-1]}
  - {id: admitted, after: admit, do: stream, transport: ud, from: red-1, to: blue-1, partition: red, size: 64B, count: 10}
  - {id: seen-later, after: admit, do: sa_query, from: blue-1, record: node}

expect:
  - {metric: messages, of: to-store, is: 10}
  # Two limited members do not match, and the switch drops their packets.
  - {metric: messages, of: to-other, is: 0}
  - {count: {event: drop, node: switch-0, reason: bad_pkey}, is: 10}
  # It sees itself, the manager and the store, and later the red nodes too.
  - {metric: records, of: seen, is: 3}
  - {metric: records, of: seen-later, is: 5}
  - {metric: messages, of: admitted, is: 10}
  - {metric: pkeys, of: blue-1, is: [0x20, 0x21, 0x7fff]}
