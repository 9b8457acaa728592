version: 1
description: Two flows on lanes of their own share a link by the weights that the subnet manager has set.

topology: {star: [a, b, sink]}

subnet:
  bring_up: sm
  # SL 0 uses VL 0, and SL 1 uses VL 1. A weight counts 64 bytes, and a turn ends with the packet that uses it up.
  qos: {sl2vl: [0, 1], low: [[0, 64], [1, 192]]}

steps:
  - {id: light, do: stream, from: a, to: sink, sl: 0, size: 64KiB, for: 5ms, depth: 4}
  - {id: heavy, do: stream, from: b, to: sink, sl: 1, size: 64KiB, for: 5ms, depth: 4}

expect:
  # A quarter and three quarters of 100 Gb/s, less headers.
  - {metric: throughput, of: light, is: 24Gb/s..26Gb/s}
  - {metric: throughput, of: heavy, is: 73Gb/s..75Gb/s}
