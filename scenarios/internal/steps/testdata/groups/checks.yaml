version: 1
description: Instant bring-up refuses the joins and leaves that the SA refuses, and a step ends with its trees written.
topology: {fat_tree: 4}
sweep: {up: [instant, sm]}
subnet: {bring_up: $up, partitions: checks.conf}
steps:
  - {id: defined, do: join, from: [ca.1, ca.last], group: "ff12::7"}
  - {id: sent, after: defined, do: stream, transport: ud, from: ca.1, group: "ff12::7", count: 3}
  - {id: qkey, do: join, from: ca.2, group: "ff12::7", qkey: 1}
  - {id: mtu, do: join, from: ca.3, group: broadcast, mtu: 4096B}
  - {id: rate, do: join, from: ca.4, group: broadcast, rate: 4xQDR}
  - {id: outsider, do: join, from: ca.5, group: "ff12:401b:8030::ffff:ffff"}
  - {id: no-ipoib, do: join, from: ca.6, group: [broadcast, "ff12:401b::5"], partition: plain}
  - {id: no-creator, do: join, from: ca.7, group: "ff12::8", state: non_member}
  - {id: flags, do: join, from: ca.8, group: "ff32::1"}
  - {id: stranger, do: leave, from: ca.9, group: broadcast}
  - {id: twice, after: sent, do: leave, from: ca.last, group: "ff12::7", count: 2}
  - {id: nobody, after: no-creator, do: stream, transport: ud, from: ca.7, group: "ff12::8"}
expect:
  - {metric: refusals, of: defined, is: 0}
  - {metric: messages, of: sent, is: 3}
  - {metric: bytes, of: sent, is: 3KiB}
  - {metric: refusals, of: qkey, is: 1}
  - {metric: refusals, of: mtu, is: 1}
  - {metric: refusals, of: rate, is: 1}
  - {metric: refusals, of: outsider, is: 1}
  - {metric: refusals, of: no-ipoib, is: 2}
  - {metric: refusals, of: no-creator, is: 1}
  - {metric: refusals, of: flags, is: 1}
  - {metric: refusals, of: stranger, is: 1}
  - {metric: responses, of: twice, is: 2}
  - {metric: refusals, of: twice, is: 1}
  - {metric: status, of: nobody, is: failed}
