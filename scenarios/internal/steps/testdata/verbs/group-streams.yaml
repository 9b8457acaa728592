version: 1
description: Two streams to one group count their own deliveries, and a source that is a member does not count itself.
topology: {fat_tree: 4}
steps:
  - {id: join, do: join, from: ca.0..7, group: broadcast}
  - {id: all, after: join, do: stream, from: ca.0..7, group: broadcast, count: 20}
  - {id: one, after: join, do: stream, from: ca.3, group: broadcast, size: 8B, count: 600}
  - {id: outsider, after: one, do: stream, from: ca.last, group: broadcast, count: 3}
expect:
  - {metric: messages, of: all, is: 1120} # 8 sources of 20, to 7 others.
  - {metric: bytes, of: all, is: 2240KiB} # A datagram has the group's MTU, 2 KiB.
  - {metric: messages, of: one, is: 4200}
  - {count: {event: rx, step: one}, is: 4200}
  - {metric: messages, of: outsider, is: 0} # Its switch is not on the group's tree.
  - {count: {event: drop, reason: no_route, step: outsider}, is: 3}
