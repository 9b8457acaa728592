version: 1
description: By default a Dragonfly+ uses all its global cables, so with as many as a group has hosts each host keeps its full rate.
topology: {dragonfly_plus: {groups: 3, leaves: 2, spines: 2, hosts: 4, cables: 2, global: 8}}
sweep:
  by: [instant, sm]
subnet: {bring_up: $by}
steps:
  - {id: shift, do: stream, pattern: shift, offset: 8, count: 100}
  - {id: all, do: stream, after: shift, count: 92}
expect:
  - {metric: throughput, of: shift, is: 2250Gb/s..2400Gb/s}
  - {count: {event: deadlock}, is: 0}
