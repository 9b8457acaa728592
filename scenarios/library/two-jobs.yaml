version: 1
description: In a tapered tree, a neighbour's all-to-all slows an all-reduce that shares its leaves, and an SL of its own shields it.

# Each leaf has eight hosts and one cable up. Both jobs have hosts on both leaves.
topology: {leaf_spine: {leaves: 2, spines: 1, hosts: 8}}
subnet:
  qos: {sl2vl: [0, 1], high: [[1, 64]], low: [[0, 64]], high_limit: 255}

sweep:
  sl: [0, 1]

steps:
  - {id: alone, do: collective, op: allreduce, ranks: [ca.0..3, ca.8..11], size: 8MiB, sl: $sl}
  - {id: neighbour, after: alone, do: collective, op: alltoall, ranks: [ca.4..7, ca.12..15], size: 16MiB, iterations: 2}
  - {id: disturbed, after: alone, do: collective, op: allreduce, ranks: [ca.0..3, ca.8..11], size: 8MiB, sl: $sl}

expect:
  # A ring crosses between the leaves only once in each direction, so the taper costs it nothing.
  - {metric: busbw, of: alone, is: 90Gb/s..}
  # The switch shares the cable among the ports that send over it, which are up to five.
  - {metric: busbw, of: disturbed, where: {sl: 0}, is: 19Gb/s..40Gb/s}
  - {metric: busbw, of: disturbed, where: {sl: 1}, is: 90Gb/s..}
