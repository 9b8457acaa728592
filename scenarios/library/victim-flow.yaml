version: 1
description: A flow that shares only an upstream link with an incast slows to its pace, and recovers on a VL of its own.

#   far-1, far-2, victim-from -- left == right -- hot, near-1 ... near-4, victim-to
topology:
  cables:
    switches: [left, right]
    links:
      - [left, 1, right, 1]
      - [far-1, 1, left, 2]
      - [far-2, 1, left, 3]
      - [victim-from, 1, left, 4]
      - [hot, 1, right, 2]
      - [victim-to, 1, right, 3]
      - [near-1, 1, right, 4]
      - [near-2, 1, right, 5]
      - [near-3, 1, right, 6]
      - [near-4, 1, right, 7]

subnet:
  qos: {sl2vl: [0, 1], low: [[0, 64], [1, 64]]}

sweep:
  sl: [0, 1]

steps:
  # First the victim has the fabric to itself.
  - {id: alone, do: stream, from: victim-from, to: victim-to, sl: $sl, count: 64}
  # Five ports of the right switch then compete for one, so the incast gets 20 Gb/s across the middle link.
  - {id: incast, after: alone, do: stream, from: [far-*, near-*], to: hot, depth: 4, for: 5ms}
  - {id: victim, after: alone, at: 100us, do: stream, from: victim-from, to: victim-to, sl: $sl, count: 64}

expect:
  - {metric: throughput, of: alone, is: 95Gb/s..}
  # On the same VL the incast's packets hold the buffer at the end of the middle link. The victim gets one turn
  # for two of theirs, 10 Gb/s, although that link is mostly idle.
  - {metric: throughput, of: victim, where: {sl: 0}, is: 9Gb/s..11Gb/s}
  # With credits of its own it gets all that the incast leaves.
  - {metric: throughput, of: victim, where: {sl: 1}, is: 75Gb/s..80Gb/s}
  - {count: {event: drop}, is: 0}
