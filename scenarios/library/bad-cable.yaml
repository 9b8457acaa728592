version: 1
description: One cable of sixteen that has fallen back to one lane slows a whole all-reduce to a quarter.

topology: {leaf_spine: {leaves: 2, spines: 2, hosts: 8, cables: 4, rails: 2}, link: 4xHDR}
subnet: {routing: ftree}

steps:
  - {id: healthy, do: collective, op: allreduce, size: 32MiB}
  - {id: degraded, at: 20ms, do: collective, op: allreduce, size: 32MiB}

faults:
  - {id: narrow, do: link_rate, node: host-2 mlx5_1, link: 1xHDR, at: 10ms}

expect:
  - {metric: busbw, of: healthy, is: 370Gb/s..400Gb/s}
  # The other rail's ring is as fast as ever, but the job waits for both.
  - {metric: busbw, of: degraded, is: 90Gb/s..100Gb/s}
  # The slowest rank is the one behind the cable, or the one that sends to it.
  - {metric: slowest_rank, of: degraded, is: 3..5}
