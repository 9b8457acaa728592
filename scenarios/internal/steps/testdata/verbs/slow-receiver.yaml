version: 1
description: A receiver that polls too slowly runs out of buffers. UD loses what comes then, and RC waits.
topology: {star: [a, b]}
sweep:
  transport: [rc, ud]
nodes:
  - {select: b, poll_time: 10ms}
steps:
  - {id: flow, do: stream, from: a, to: b, transport: $transport, op: send, size: 8B, count: 520}
expect:
  - {metric: messages, of: flow, where: {transport: ud}, is: 512}
  - {count: {event: drop, reason: no_buffer}, where: {transport: ud}, is: 8}
  - {metric: messages, of: flow, where: {transport: rc}, is: 520}
  - {metric: duration, of: flow, where: {transport: rc}, is: 80ms..81ms}
