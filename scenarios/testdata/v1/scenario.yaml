# A scenario as version 1 of the language reads it. Later releases must still run it, so it is never edited.
version: 1
description: Every section of the language.
seed: 7
limit: 1min
vars: {size: 10000B}
sweep:
  queue: [64, 512]
topology:
  link: 4xQDR
  cables:
    switches: [s1, s2]
    links: [[a, 1, s1, 1], [b, 1, s2, 1], [s1, 3, s2, 3, 4xDDR]]
nodes:
  - {firmware: linux}
  - {select: b, recv_queue: $queue}
subnet:
  bring_up: instant
  routing: minhop
  partitions:
    blue: {pkey: 0x10, full: [a], limited: [b]}
steps:
  - {id: bulk, do: rmpp, from: a, to: b, size: $size, partition: blue}
  - {id: probe, do: mad, after: bulk, from: a, to: s2, class: subn, attr: node_info, count: 3}
  - {id: rest, do: wait, at: 1ms, for: 3s}
faults:
  - {id: lost, do: drop, match: {rmpp.type: ack, rmpp.seg: 1}, times: 1}
  - {id: flap, do: link_down, node: s1, port: 3, at: 2.5s, until: 2.6s}
expect:
  - {metric: bytes, of: bulk, is: $size}
  - {metric: acks, of: bulk, where: {queue: 64}, versus: {queue: 512}, is: 200%..}
  - {metric: pkeys, of: b, is: [0x0010, 0xffff]}
  - {count: {event: rx, node: a, step: probe}, is: 3}
  - sequence: [{event: drop, fault: lost}, {event: timeout, time: 2s..}]
