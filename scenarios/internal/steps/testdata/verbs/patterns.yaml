version: 1
description: Whatever the pattern, each host sends its count, and with these patterns also receives it.
topology: {fat_tree: 4}
sweep:
  pattern: [all, permutation, shift]
  op: [send, write]
steps:
  - {id: flow, do: stream, pattern: $pattern, op: $op, size: 1KiB, count: 30}
  - {id: spray, after: flow, do: stream, pattern: uniform, transport: ud, size: 1KiB, count: 30}
expect:
  - {metric: messages, of: flow, is: 480}
  - {metric: messages, of: spray, is: 480}
  - {count: {event: post, node: ca.5, step: flow}, is: 30}
  - {count: {event: tx, node: ca.5, step: flow, opcode: rc_ack}, is: 30}
  - {count: {event: drop}, is: 0}
