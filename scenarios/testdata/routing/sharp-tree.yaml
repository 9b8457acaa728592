version: 1
description: Aggregation nodes neither hide a fat tree nor become its roots, whoever routes it.
topology: {file: sharp.topo}
sweep: {up: [instant, sm, opensm], routing: [updn, ftree]}
subnet: {bring_up: $up, routing: $routing}
steps:
  - {id: s, do: stream, pattern: shift, offset: 2, count: 50}
expect:
  - {metric: messages, of: s, is: 200}
  - {metric: throughput, of: s, is: 700Gb/s..}
