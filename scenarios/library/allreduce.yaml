version: 1
description: On eight hosts with four rails, a tree is the faster all-reduce for a few bytes, and a ring for many.

topology: {leaf_spine: {leaves: 4, spines: 2, hosts: 8, cables: 4, rails: 4}, link: 4xNDR}
subnet: {routing: ftree}

sweep:
  size: [8B, 128MiB]
  algorithm: [ring, tree]

steps:
  - {id: sum, do: collective, op: allreduce, algorithm: $algorithm, size: $size}

expect:
  # A ring of 32 ranks takes 62 steps. A tree goes up and down 3 levels of hosts, and a chain of 4 ranks in each.
  - {metric: time.mean, of: sum, where: {size: 8B, algorithm: tree}, versus: {algorithm: ring}, is: ..50%}
  # Each rail has a ring of its own, so the four adapters of 400 Gb/s add up.
  - {metric: busbw, of: sum, where: {size: 128MiB, algorithm: ring}, is: 1400Gb/s..1600Gb/s}
  - {metric: busbw, of: sum, where: {size: 128MiB, algorithm: tree}, versus: {algorithm: ring}, is: 60%..99%}
