version: 1
description: Port groups follow the tables of any subnet manager, also when that routes round a failed switch and takes it back.
topology: {leaf_spine: {leaves: 2, spines: 2, hosts: 1}}
sweep: {manager: [sm, opensm]}
subnet: {bring_up: $manager, adaptive_routing: true}
steps:
  - {id: first, do: stream, from: ca.0, to: ca.1, count: 16}
  - {id: without, at: 2s, do: stream, from: ca.0, to: ca.1, count: 16}
  - {id: again, at: 30s, do: stream, from: ca.0, to: ca.1, count: 16}
faults:
  - {id: crash, do: node_down, node: spine-0, at: 1s, until: 5s}
expect:
  # A flow's 256 packets take the two spines in turn.
  - {count: {event: forward, node: spine-0, step: first}, is: 100..160}
  - {count: {event: forward, node: spine-1, step: first}, is: 100..160}
  - {metric: retransmits, of: without, is: 0}
  - {count: {event: forward, node: spine-0, step: again}, is: 100..160}
