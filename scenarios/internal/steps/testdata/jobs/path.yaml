version: 1
description: Ranks send in their partition, on the SL of its path records unless the step names one.
topology: {star: [a, b, c]}
subnet:
  bring_up: $bring_up
  partitions: path.conf
  qos: {sl2vl: [0, 1]} # As under OpenSM, the SL of a partition counts only with QoS.
sweep:
  bring_up: [instant, sm]
steps:
  - {id: usual, do: collective, op: allgather, size: 64KiB, partition: blue}
  - {id: named, do: collective, op: allgather, size: 64KiB, partition: blue, sl: 5, mtu: 256B}
expect:
  - {count: {event: tx, step: usual, sl: 3, pkey: 0x8020}, is: 30..100}
  - {count: {event: tx, step: usual, sl: 0}, is: 0}
  - {count: {event: tx, step: named, sl: 5}, is: 512..}
