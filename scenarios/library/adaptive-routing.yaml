version: 1
description: Static routes give a random permutation about half of a full fat tree; adaptive routing gives it most of the rest.

# 128 hosts, each of which can send 98 Gb/s: 12.5 Tb/s in all.
topology: {fat_tree: 8}

sweep:
  adaptive: [false, true]

subnet: {routing: ftree, adaptive_routing: $adaptive}

steps:
  # ftree gives each flow of a shift its own cables, so adaptive routing has nothing to gain there, and must lose nothing.
  - {id: shift, do: stream, pattern: shift, offset: 64, size: 64KiB, depth: 8, for: 100us}
  - {id: random, after: shift, do: stream, pattern: permutation, size: 64KiB, depth: 8, for: 700us}

expect:
  - {metric: throughput, of: shift, is: 12Tb/s..}
  - {metric: throughput, of: random, where: {adaptive: false}, is: 6Tb/s..8Tb/s}
  - {metric: throughput, of: random, where: {adaptive: true}, is: 10.6Tb/s..}
  # Packets overtake each other, and the adapters put up with it.
  - {metric: out_of_order, of: random, where: {adaptive: false}, is: 0}
  - {metric: out_of_order, of: random, where: {adaptive: true}, is: 1..}
  - {metric: retransmits, of: random, is: 0}
