version: 1
description: With no subnet manager, writes and reads go round a link that fails under them, in both directions, and use it again when it is back.
topology: {fat_tree: 4}
sweep: {op: [write, read]}
subnet: {routing: ftree, adaptive_routing: true}
steps:
  - {id: flow, do: stream, pattern: shift, offset: 8, op: $op, depth: 4, for: 1500us, timeout: 500us}
faults:
  - {id: cut, do: link_down, node: edge-0-0, port: 3, at: 100us, until: 1ms}
expect:
  - {metric: status, of: flow, is: ok}
  - {metric: duration, of: flow, is: ..2ms}
  - {count: {event: drop, time: 100us..110us}, is: 1..}
  # Only what was queued for the link, or on its way there, is lost.
  - {count: {event: drop, time: 110us..}, is: 0}
  - {count: {event: forward, node: edge-0-0, port: 3, time: 1200us..1300us}, is: 100..}
