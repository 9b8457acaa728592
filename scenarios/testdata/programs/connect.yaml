version: 1
description: Under OpenSM, connecting by CM asks for each path once, within the step, and follows the record.
topology: {star: [mgr, a, b, c]}
subnet: {bring_up: opensm, lmc: 1}
steps:
  - {id: flow, do: stream, from: a, to: [b, c], connect: cm, qps: 2, count: 8}
  - {id: ping, do: pingpong, from: b, to: c, connect: cm, transport: ud, count: 3}
faults:
  - {id: lost, do: drop, match: {mad.attr: rep}, times: 1}
expect:
  - {metric: messages, of: flow, is: 8}
  - {metric: connect_time, of: flow, is: 4.096s..4.2s}
  - {count: {event: tx, node: a, mad.class: sa, mad.attr: path_record}, is: 4}
  - {count: {event: rx, node: a, mad.attr: drep}, is: 4}
  - {count: {event: rx, node: b, mad.attr: sidr_rep}, is: 1}
  - {metric: latency.max, of: ping, is: ..10us}
