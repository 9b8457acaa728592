version: 1
description: The RMPP window is an eighth of the receive queue, and a small one costs round trips.

topology: {fat_tree: 4}

# One run for each value. "$queue" stands for it below.
sweep:
  queue: [64, 512, 4096]

nodes:
  - {select: ca.last, recv_queue: $queue}

steps:
  - {id: bulk, do: rmpp, from: ca.first, to: ca.last, size: 1MiB}

expect:
  - {metric: bytes, of: bulk, is: 1MiB}
  # "where" picks points of the sweep. The 4,855 segments need an ACK for the first, and one for each window after it.
  - {metric: acks, of: bulk, where: {queue: 64}, is: 608}
  - {metric: acks, of: bulk, where: {queue: 4096}, is: 11}
  # With "versus", the value is a percentage of that at another point.
  - {metric: throughput, of: bulk, where: {queue: 64}, versus: {queue: 4096}, is: ..99%}
