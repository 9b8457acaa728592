version: 1
description: The cc_ options of a site's own OpenSM file act on packets. Responses satisfy OpenSM, so later sweeps repeat no Set.
topology: {star: [a, b, c]}
subnet: {bring_up: opensm, args: [-F, congestion-own.conf]}
steps:
  # Without a timer, the first BECN holds each sender to a quarter of its link for good.
  - {id: incast, do: stream, from: [a, b], to: c, count: 200}
  - {id: rest, do: wait, for: 2500ms}
expect:
  - {metric: throughput, of: incast, is: 49Gb/s..51Gb/s}
  - {count: {event: tx, mad.class: congestion, mad.method: set, time: ..0s}, is: 7}
  - {count: {event: tx, mad.class: subn_directed, mad.method: get, mad.attr: node_info, time: 0s..}, is: 4..}
  - {count: {event: tx, mad.class: congestion, time: 0s..}, is: 0}
