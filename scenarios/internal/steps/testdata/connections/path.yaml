version: 1
description: The REQ carries the path record's SL, P_Key and MTU to the passive end, unless the step names its own.
topology: {star: [mgr, a, b]}
sweep:
  bring_up: [instant, sm]
subnet:
  bring_up: $bring_up
  partitions: partitions.conf
  qos: {sl2vl: [0, 0, 0, 1]}
steps:
  - {id: record, do: stream, from: a, to: b, partition: blue, connect: cm, op: read, size: 4KiB, count: 1}
  - {id: own, do: stream, from: a, to: b, partition: blue, connect: cm, op: read, size: 4KiB, count: 1, sl: 5, mtu: 1KiB}
expect:
  # Each count has the REP, the DREP and the packets of the read's response.
  - {count: {event: tx, node: b, step: record, sl: 3, pkey: 0x8020}, is: 3}
  - {count: {event: tx, node: b, step: own, sl: 5, pkey: 0x8020}, is: 6}
