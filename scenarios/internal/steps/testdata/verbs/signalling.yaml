version: 1
description: A stream that signals only some of its posts still ends, whatever its count and depth.
topology: {star: [a, b]}
sweep:
  depth: [1, 15, 17, 128]
  transport: [rc, ud]
steps:
  - {id: counted, do: stream, from: a, to: b, transport: $transport, size: 8B, depth: $depth, count: 203}
  - {id: timed, after: counted, do: stream, from: a, to: b, transport: $transport, size: 4KiB, depth: $depth, for: 77us}
  - {id: self, after: timed, do: pingpong, from: a, to: a, transport: $transport, count: 5}
expect:
  - {metric: messages, of: counted, is: 203}
  # What is outstanding at the end takes at most 128 times 333 ns more.
  - {metric: duration, of: timed, is: 77us..122us}
  - {count: {event: forward, step: self}, is: 0}
  - {metric: latency.p50, of: self, is: 0.6us..1us}
