version: 1
description: The name of a CM message matches no SMP of the same number, and a step outlasts a DREQ that is never answered.
topology: {star: [a, b]}
subnet: {bring_up: sm, sweep_interval: 1min}
steps:
  - {id: flow, do: stream, from: a, to: b, connect: cm, count: 1}
faults:
  - {id: lost, do: drop, match: {mad.attr: dreq}}
expect:
  - {count: {event: drop}, is: 16}
  - {metric: cm_timeouts, of: a, is: 16}
  - {metric: status, of: flow, is: ok}
  - {metric: duration, of: flow, is: 98.304s..98.31s}
