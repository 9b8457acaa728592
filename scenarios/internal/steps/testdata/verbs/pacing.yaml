version: 1
description: A paced stream posts on time until its end, and one of depth 1 waits for each completion.
topology: {star: [a, b]}
sweep:
  transport: [rc, uc, ud]
steps:
  - {id: paced, do: stream, from: a, to: b, transport: $transport, size: 64B, every: 10us, for: 1ms}
  - {id: timed, after: paced, do: stream, from: a, to: b, transport: $transport, size: 4KiB, for: 100us, depth: 16}
  - {id: single, after: timed, do: stream, from: a, to: b, size: 8B, depth: 1, count: 100}
expect:
  - {metric: messages, of: paced, is: 100}
  - {metric: duration, of: paced, is: 990us..993us}
  - {metric: latency.max, of: paced, is: 1us..1.5us}
  # 300 packets fit 100 us at 100 Gb/s, and those outstanding at the end are finished.
  - {metric: messages, of: timed, is: 295..316}
  - {metric: throughput, of: timed, is: 95Gb/s..99Gb/s}
  - {metric: message_rate, of: single, is: 400k/s..600k/s}
