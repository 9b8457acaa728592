version: 1
description: The QPs of a pair take successive LIDs, so under LMC a fast host gets the rate of several slow paths.
topology:
  cables:
    switches: [near, far]
    links:
      - [a, 1, near, 1, 4xEDR]
      - [b, 1, far, 1, 4xEDR]
      - [near, 2, far, 2, 4xSDR]
      - [near, 3, far, 3, 4xSDR]
      - [near, 4, far, 4, 4xSDR]
      - [near, 5, far, 5, 4xSDR]
sweep:
  lmc: [0, 1, 2]
subnet: {lmc: $lmc}
steps:
  - {id: one, do: stream, from: a, to: b, size: 4KiB, count: 400}
  - {id: write, do: stream, after: one, from: a, to: b, size: 4KiB, count: 400, qps: 4}
  - {id: read, do: stream, after: write, from: a, to: b, size: 4KiB, count: 400, qps: 4, op: read}
  - {id: datagrams, do: stream, after: read, from: a, to: b, count: 400, qps: 4, transport: ud}
  - {id: ping, do: pingpong, after: datagrams, from: a, to: b, count: 100, qps: 4}
expect:
  - {metric: throughput, of: one, is: 7.5Gb/s..8Gb/s}
  - {metric: throughput, of: write, where: {lmc: 0}, is: 7.5Gb/s..8Gb/s}
  - {metric: throughput, of: write, where: {lmc: 1}, is: 15Gb/s..16Gb/s}
  - {metric: throughput, of: write, where: {lmc: 2}, is: 30Gb/s..32Gb/s}
  - {metric: throughput, of: read, where: {lmc: 2}, is: 30Gb/s..32Gb/s}
  - {metric: throughput, of: datagrams, where: {lmc: 2}, is: 30Gb/s..32Gb/s}
  - {metric: blueflame_posts, of: ping, is: 100}
  - {count: {event: forward, step: ping, node: near, port: 5}, where: {lmc: 2}, is: 50}
