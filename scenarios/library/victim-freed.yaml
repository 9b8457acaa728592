version: 1
description: Congestion control slows the senders of an incast, which frees a flow that shares only an upstream link with them.

#   far-1, far-2, victim-from -- left == right -- hot, near-1, near-2, victim-to
topology:
  cables:
    switches: [left, right]
    links:
      - [left, 1, right, 1, 4xHDR]
      - [far-1, 1, left, 2]
      - [far-2, 1, left, 3]
      - [victim-from, 1, left, 4]
      - [hot, 1, right, 2]
      - [victim-to, 1, right, 3]
      - [near-1, 1, right, 4]
      - [near-2, 1, right, 5]

subnet: {congestion_control: $control}

sweep:
  control: [false, true]

steps:
  - {id: incast, do: stream, from: [far-*, near-*], to: hot, depth: 4, for: 5ms}
  - {id: victim, do: stream, from: victim-from, to: victim-to, depth: 4, for: 5ms}

expect:
  # The middle link has room for all, but the incast's packets hold the buffer at its end.
  # The victim gets as much as one far sender: a sixth of the hot link.
  - {metric: throughput, of: victim, where: {control: false}, is: 16Gb/s..18Gb/s}
  - {metric: throughput, of: victim, where: {control: true}, is: 90Gb/s..}
  - {metric: throughput, of: incast, is: 85Gb/s..}
  # The hot port is the root of the congestion, and marks. The middle link mostly just lacks credit, and then it does not.
  - {metric: fecn_marked, of: right, port: 2, where: {control: true}, is: 500..}
  - {metric: fecn_marked, of: left, is: ..100}
  - {count: {event: drop}, is: 0}
