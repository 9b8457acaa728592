version: 1
description: The queues of an incast delay packets by hundreds of microseconds, and none is taken for lost.
topology: {fat_tree: 8}
subnet: {routing: ftree, adaptive_routing: true}
steps:
  - {id: reads, do: stream, from: ca.0, op: read, count: 256}
  - {id: hot, after: reads, do: stream, from: ca.64..127, to: ca.0, count: 8}
  - {id: bystanders, after: reads, at: 200us, do: stream, pattern: permutation, from: ca.1..63, to: ca.1..63, count: 8}
expect:
  - {metric: throughput, of: hot, is: 95Gb/s..}
  - {metric: retransmits, of: reads, is: 0}
  - {metric: retransmits, of: hot, is: 0}
  - {metric: retransmits, of: bystanders, is: 0}
