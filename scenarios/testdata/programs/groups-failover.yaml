version: 1
description: Members join again, and make their group anew, when a standby OpenSM takes over.
topology: {star: [mgr, standby, a, b, c]}
subnet:
  bring_up: opensm
  args: [-p, "10"]
steps:
  - {id: standby, do: exec, node: standby, command: [opensm, -F, /dev/null, -p, "5", -f, stdout], background: true}
  - {id: join, do: join, from: [a, b, c], group: [broadcast, "ff12:401b::1"]}
  - {id: first, after: join, do: stream, transport: ud, from: a, group: "ff12:401b::1", count: 5}
  - {id: later, at: 3min, do: stream, transport: ud, from: a, group: "ff12:401b::1", count: 5}
  - {id: members, after: later, do: sa_query, from: a, record: mc_member, sm_key: 1}
faults:
  - {id: crash, do: node_down, node: mgr, at: 20s}
expect:
  - {metric: refusals, of: join, is: 0}
  - {metric: messages, of: first, is: 10}
  - {metric: messages, of: later, is: 10}
  - {metric: records, of: members, is: 6}
