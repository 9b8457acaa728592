version: 1
description: Connections by CM work with adaptive routing and congestion control.
topology: {fat_tree: 4}
sweep: {op: [write, send, read]}
subnet: {bring_up: sm, routing: ftree, adaptive_routing: true, congestion_control: true}
steps:
  - {id: flow, do: stream, connect: cm, op: $op, count: 15}
expect:
  - {metric: messages, of: flow, is: 240}
  - {metric: retransmits, of: flow, is: 0}
