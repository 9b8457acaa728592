version: 1
description: A dead peer costs a stream only its own messages, and ends a reliable ping-pong.
topology: {star: [a, b, c, mute]}
steps:
  - {id: flow, do: stream, from: a, to: [b, c], size: 4KiB, count: 1000, timeout: 1ms, retries: 2}
  - {id: lone, do: stream, from: a, to: c, size: 8B, for: 1s, timeout: 1ms, retries: 0}
  - {id: ping, do: pingpong, from: a, to: c, timeout: 1ms, retries: 0}
  - {id: unanswered, do: pingpong, from: a, to: mute, op: write, timeout: 1ms, retries: 1}
  - {id: lossy, do: pingpong, from: a, to: b, transport: ud, count: 10, timeout: 1ms}
faults:
  - {id: dead, do: node_down, node: c}
  - {id: gag, do: drop, match: {node: mute, opcode: rc_write_only}}
  - {id: loss, do: drop, match: {node: a, step: lossy}, skip: 3, times: 2}
expect:
  - {metric: status, of: flow, is: timeout}
  - {metric: messages, of: flow, is: 500}
  - {metric: status, of: lone, is: timeout}
  - {count: {event: post, step: lone}, is: 128}
  # 1 ms is rounded up to 1.048576 ms.
  - {metric: status, of: ping, is: timeout}
  - {metric: duration, of: ping, is: 1.048ms..1.06ms}
  # It is the server that gives up here.
  - {metric: status, of: unanswered, is: timeout}
  - {metric: duration, of: unanswered, is: 2.097ms..2.11ms}
  - {metric: duration, of: lossy, is: 2.097ms..2.2ms}
  - {count: {event: rx, node: a, step: lossy}, is: 8}
