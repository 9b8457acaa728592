version: 1
description: Senders near a hot link get twice the share of those behind another switch, until congestion control evens them out.

#   far-1, far-2 -- left == right -- hot, near-1, near-2
topology:
  link: 4xQDR
  cables:
    switches: [left, right]
    links:
      - [left, 1, right, 1]
      - [far-1, 1, left, 2]
      - [far-2, 1, left, 3]
      - [hot, 1, right, 2]
      - [near-1, 1, right, 3]
      - [near-2, 1, right, 4]

subnet: {congestion_control: $control}

sweep:
  control: [false, true]

steps:
  - {id: far, do: stream, from: far-*, to: hot, depth: 4, for: 20ms}
  - {id: near, do: stream, from: near-*, to: hot, depth: 4, for: 20ms}

expect:
  # The right switch serves its three inputs alike, so the two far senders share a third of the 32 Gb/s.
  - {metric: throughput, of: far, where: {control: false}, is: 10Gb/s..11.2Gb/s}
  - {metric: throughput, of: near, where: {control: false}, is: 20.5Gb/s..21.5Gb/s}
  # The more a sender sends, the more of its packets are marked. So all four come near a quarter.
  - {metric: throughput, of: far, where: {control: true}, is: 14Gb/s..16.5Gb/s}
  - {metric: throughput, of: near, where: {control: true}, is: 14Gb/s..16.5Gb/s}
  - {count: {event: rx, fecn: true}, where: {control: true}, is: 100..}
  - {count: {event: drop}, is: 0}
