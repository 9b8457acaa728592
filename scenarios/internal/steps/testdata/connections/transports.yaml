version: 1
description: Every transport and operation connects by CM, with a path query only where there is an SA.
topology: {star: [mgr, a, b]}
sweep:
  bring_up: [instant, sm]
  qps: [1, 3]
subnet: {bring_up: $bring_up, lmc: 1}
steps:
  - {id: write, do: stream, from: a, to: b, connect: cm, qps: $qps, count: 12}
  - {id: read, do: stream, from: a, to: b, connect: cm, qps: $qps, count: 12, op: read, after: write}
  - {id: uc, do: stream, from: a, to: b, connect: cm, qps: $qps, count: 12, op: send, transport: uc, after: read}
  - {id: ud, do: stream, connect: cm, qps: $qps, count: 12, transport: ud, after: uc}
  - {id: ping, do: pingpong, from: a, to: b, connect: cm, qps: $qps, count: 12, after: ud}
  - {id: ping_write, do: pingpong, from: a, to: b, connect: cm, qps: $qps, count: 12, op: write, after: ping}
  - {id: ping_ud, do: pingpong, from: a, to: b, connect: cm, qps: $qps, count: 12, transport: ud, after: ping_write}
  - {id: plain, do: stream, from: a, to: b, qps: $qps, count: 12, after: ping_ud}
expect:
  - {metric: messages, of: write, is: 12}
  - {metric: messages, of: read, is: 12}
  - {metric: messages, of: uc, is: 12}
  - {metric: messages, of: ud, is: 36}
  - {metric: latency.max, of: ping, is: ..10us}
  - {metric: latency.max, of: ping_write, is: ..10us}
  - {metric: latency.max, of: ping_ud, is: ..10us}
  - {count: {event: tx, step: write, mad.class: cm}, where: {qps: 1}, is: 5}
  - {count: {event: tx, step: write, mad.class: cm}, where: {qps: 3}, is: 15}
  - {count: {event: tx, step: ud, mad.attr: sidr_rep}, where: {qps: 1}, is: 6}
  - {count: {event: tx, step: ud, mad.attr: [req, dreq]}, is: 0}
  - {count: {event: tx, step: plain, mad.class: [cm, sa]}, is: 0}
  - {count: {event: tx, node: a, step: write, mad.attr: path_record}, where: {bring_up: sm, qps: 3}, is: 3}
  - {count: {event: tx, mad.class: sa}, where: {bring_up: instant}, is: 0}
  - {count: {event: drop}, is: 0}
  # The two hosts take 261 µs and 150 µs for their QPs, and each does one at a time.
  - {metric: connect_time, of: write, where: {qps: 1}, is: 411us..450us}
  - {metric: connect_time, of: write, where: {qps: 3}, is: 933us..980us}
  - {metric: connect_time, of: ping_ud, is: 1us..100us}
  - {metric: connect_time, of: plain, is: 0s}
  # With LMC 1, the second QP of three joins the second LIDs of a and b.
  - {count: {event: tx, step: read, opcode: rc_read_request, slid: 5, dlid: 7}, where: {qps: 3}, is: 4}
