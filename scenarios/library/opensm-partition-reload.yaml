version: 1
description: OpenSM reloads a changed partitions file, and the new member's P_Key table changes. Needs --allow-exec.

topology: {star: [manager, server, client]}

subnet:
  bring_up: opensm
  partitions:
    blue: {pkey: 0x10, full: [server]}

steps:
  - {id: before, do: exec, node: client, command: [smpquery, -D, pkeys, "0"]}
  # This rewrites OpenSM's own copy of the file and sends it SIGHUP. It ends with the sweep that follows.
  - {id: join, at: 5s, do: set_partition, partition: blue, full: [server], limited: [client]}
  - {id: after, after: join, do: exec, node: client, command: [smpquery, -D, pkeys, "0"]}
  - {id: talk, after: join, do: pingpong, from: client, to: server, partition: blue, size: 8B, count: 10}

expect:
  - {output: "0x0010", of: before, is: 0}
  - {output: "0x0010", of: after, is: 1}
  - {count: {event: pkey_change, node: client, time: 0s..}, is: 1}
  - {count: {event: pkey_change, node: server, time: 1us..}, is: 0}
  - sequence:
      - {event: rx, node: client, mad.method: set, mad.attr: pkey_table, time: 5s..}
      - {event: pkey_change, node: client}
      - {event: subnet_up}
  - {metric: pkeys, of: client, is: [0x0010, 0xffff]}
  # OpenSM acts on the signal at once, not at its next periodic sweep.
  - {metric: duration, of: join, is: ..10ms}
