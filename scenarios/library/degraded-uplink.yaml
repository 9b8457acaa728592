version: 1
description: One of a leaf's four uplinks falls to a quarter of its width; a static route is stuck with it, and adaptive routing shares the loss.

# Ports 1 to 4 of a leaf have its hosts, and 5 to 8 lead to the spines.
topology:
  leaf_spine: {leaves: 2, spines: 4, hosts: 4}

sweep:
  adaptive: [false, true]

subnet: {routing: ftree, adaptive_routing: $adaptive}

steps:
  # Each host of one leaf sends 8 MiB to a host of the other. As in a job, the slowest sets the time.
  - {id: sound, do: stream, from: ca.0..3, to: ca.4..7, pattern: shift, offset: 0, depth: 4, count: 128}
  - {id: degraded, at: 1ms, do: stream, from: ca.0..3, to: ca.4..7, pattern: shift, offset: 0, depth: 4, count: 128}

faults:
  - {id: narrow, do: link_rate, node: leaf-0, port: 5, link: 1xEDR, at: 900us}

expect:
  - {metric: throughput, of: sound, is: 380Gb/s..}
  # One flow has 25 Gb/s, so the step takes four times as long.
  - {metric: throughput, of: degraded, where: {adaptive: false}, is: 95Gb/s..100Gb/s}
  # The four flows share all that is left: 3 × 100 + 25 Gb/s.
  - {metric: throughput, of: degraded, where: {adaptive: true}, is: 300Gb/s..325Gb/s}
  - {metric: retransmits, of: degraded, is: 0}
