version: 1
description: Every step that names no SL takes its partition's, unless two limited members have no path record.
topology: {star: [a, b, c, d]}
sweep: {up: [instant, sm]}
subnet: {bring_up: $up, partitions: path-sl.conf, qos: {sl2vl: [0, 1, 2]}}
nodes: [{select: [c, d], pkeys: [0xffff, 0x0010]}]
steps:
  - {id: flow, do: stream, from: a, to: b, partition: tenant, count: 1, size: 8B}
  - {id: ping, do: pingpong, from: a, to: b, partition: tenant, count: 1, transport: ud}
  - {id: bulk, do: rmpp, from: a, to: b, partition: tenant, size: 1KiB}
  - {id: ask, do: mad, from: a, to: b, partition: tenant, class: perf}
  - {id: named, do: stream, from: a, to: b, partition: tenant, count: 1, size: 8B, sl: 2}
  - {id: usual, do: stream, from: a, to: b, count: 1, size: 8B}
  - {id: limited, do: stream, from: c, to: d, partition: tenant, count: 1, transport: ud}
expect:
  - {count: {event: tx, step: [flow, ping, bulk, ask], sl: [0, 2..]}, is: 0}
  - {count: {event: tx, step: named, sl: 2}, is: 2}
  - {count: {event: tx, step: usual, sl: 0}, is: 2}
  - {count: {event: tx, step: limited, sl: 0}, is: 1}
