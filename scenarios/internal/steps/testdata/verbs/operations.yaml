version: 1
description: Every operation streams at the link's rate less its headers, and plays ping-pong.
topology: {star: [a, b], link: 4xQDR}
sweep:
  op: [send, write, read]
steps:
  - {id: flow, do: stream, from: a, to: b, op: $op, size: 1MiB, count: 8}
  - {id: adds, after: flow, do: stream, from: a, to: b, op: atomic, count: 50}
  - {id: ping, after: adds, do: pingpong, from: a, to: b, op: $op, count: 10}
expect:
  # 4,096 bytes take 4,124 on the wire at 32 Gb/s, and a gap of 16 ns: 31.30 Gb/s.
  - {metric: throughput, of: flow, is: 31.2Gb/s..31.3Gb/s}
  - {metric: bytes, of: flow, is: 8MiB}
  - {count: {event: post, step: flow}, is: 8}
  - {metric: bytes, of: adds, is: 400B}
  - {count: {event: rx, step: adds, opcode: rc_atomic_ack}, is: 50}
  - {metric: blueflame_posts, of: ping, is: 10}
  - {metric: latency.stdev, of: ping, is: 0s}
  - {metric: latency.p50, of: ping, where: {op: read}, versus: {op: write}, is: 190%..215%}
