version: 1
description: A step ends, whenever one of its hosts crashes while it connects, sends or disconnects.
topology: {star: [mgr, a, b]}
sweep:
  victim: [a, b]
  at: [1us, 15us, 100us, 280us, 400us, 600us, 690us, 700us, 715us, 730us, 745us]
  do: [stream, pingpong]
subnet: {bring_up: sm, sweep_interval: 10min}
steps:
  - {id: flow, do: $do, from: a, to: b, connect: cm, qps: 2, count: 6}
  - {id: again, do: $do, from: a, to: b, connect: cm, count: 1, at: 2s}
faults:
  - {id: crash, do: node_down, node: $victim, at: $at, until: 1s}
expect:
  - {metric: duration, of: flow, is: ..7s}
  - {metric: status, of: flow, is: [ok, failed, timeout]}
  - {metric: status, of: again, is: ok}
