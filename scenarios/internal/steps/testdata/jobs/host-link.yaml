version: 1
description: The ranks of one host talk over its host link alone, at that link's rate.
topology: {leaf_spine: {leaves: 4, spines: 1, hosts: 2, rails: 4}}
nodes: [{select: host-1, host_link: 100GB/s}]
steps:
  - {id: usual, do: collective, op: allreduce, ranks: host-0, size: 1GiB}
  - {id: slower, do: collective, op: allreduce, ranks: host-1, size: 1GiB}
expect:
  - {metric: busbw, of: usual, is: 440GB/s..450GB/s}
  - {metric: busbw, of: slower, is: 99GB/s..100GB/s}
  - {count: {event: tx}, is: 0}
