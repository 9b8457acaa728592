version: 1
description: In training, every rank waits for the slowest, so its delay is added to each step of all.

topology: {leaf_spine: {leaves: 2, spines: 2, hosts: 4, cables: 2, rails: 2}, link: 4xNDR}

sweep:
  delay: [0s, 3ms]

steps:
  - {id: training, do: collective, op: allreduce, size: 16MiB, iterations: 5, compute: 10ms, slow: ca.6, slow_by: $delay}

expect:
  # Five times 10 ms of computing and 0.3 ms of summing.
  - {metric: duration, of: training, where: {delay: 0s}, is: 51ms..52ms}
  - {metric: duration, of: training, where: {delay: 3ms}, is: 66ms..67ms}
  # The other ranks spend the delay inside the all-reduce, so it looks like a slow network.
  - {metric: time.p50, of: training, where: {delay: 3ms}, is: 3.2ms..3.4ms}
  - {metric: slowest_rank, of: training, where: {delay: 3ms}, is: 6}
