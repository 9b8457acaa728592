version: 1
description: A lane that only "high" names goes first, and the others keep a share.
topology: {star: [a, b, sink]}
sweep:
  bring_up: [instant, sm]
subnet:
  bring_up: $bring_up
  qos: {sl2vl: [0, 9, 15], high: [[9, 255]], high_limit: 4}
steps:
  - {id: low, do: stream, from: a, to: sink, sl: 0, size: 64KiB, for: 2ms, depth: 2}
  - {id: high, do: stream, from: b, to: sink, sl: 1, size: 64KiB, for: 2ms, depth: 2}
  - {id: discarded, do: stream, transport: ud, from: b, to: a, sl: 2, size: 8B, count: 3}
expect:
  # Four packets of the high lane go for each of the low one.
  - {metric: throughput, of: high, is: 75Gb/s..84Gb/s}
  - {metric: throughput, of: low, is: 16Gb/s..24Gb/s}
  - {metric: messages, of: discarded, is: 0}
