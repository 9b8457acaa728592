version: 1
description: When the only cable between two groups of a Dragonfly+ fails, the subnet manager routes through the third.
topology: {dragonfly_plus: {groups: 3, leaves: 2, spines: 2, hosts: 2}}
subnet: {bring_up: sm}
steps:
  - {id: all, do: stream, at: 100ms, count: 110}
faults:
  - {id: cut, do: link_down, node: spine-0, port: 3, at: 1ms}
expect:
  - {metric: messages, of: all, is: 1320}
  - {metric: retransmits, of: all, is: 0}
