version: 1
description: A path query is sent eleven times, 200 ms apart, and without its answer no REQ follows.
topology: {star: [mgr, a, b]}
subnet: {bring_up: sm}
steps:
  - {id: flow, do: stream, from: a, to: b, connect: cm}
faults:
  - {id: lost, do: drop, match: {mad.attr: path_record}}
expect:
  - {metric: status, of: flow, is: timeout}
  - {metric: duration, of: flow, is: 2.2s..2.21s}
  - {count: {event: drop}, is: 11}
  - {count: {event: tx, mad.class: cm}, is: 0}
