version: 1
description: VL15 buffers overflow during a sweep; the subnet manager retries and still brings the fabric up.

topology: {fat_tree: 4}

sweep:
  outstanding: [1, 16]

# SMPs have no flow control, and the standard asks a port for room for only one.
nodes:
  - {select: switch.*, vl15_buffer: 1}

subnet: {bring_up: sm, smps_outstanding: $outstanding}

steps:
  # Every host asks every other by LID, which needs all routes and active ports.
  - {id: check, do: mad, from: ca.*, to: ca.*, class: perf}

expect:
  # All SMPs pass the SM's own switch.
  - {metric: vl15_dropped, of: edge-0-0, where: {outstanding: 16}, is: 1..}
  - {count: {event: timeout, node: ca.first}, where: {outstanding: 16}, is: 1..}
  - {count: {event: drop}, where: {outstanding: 1}, is: 0}
  - {count: {event: subnet_up}, is: 1}
  - {metric: responses, of: check, is: 256}
  - {metric: timeouts, of: check, is: 0}
