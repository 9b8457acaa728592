version: 1
description: A switch dies under traffic and comes back; the subnet manager routes around it, and no reliable message is lost.

topology: {fat_tree: 4}

subnet: {bring_up: sm, routing: ftree}

steps:
  # Every flow crosses the top of the tree.
  - {id: flow, do: stream, pattern: shift, offset: 8, size: 64KiB, count: 32}
  - {id: without, at: 10ms, do: sa_query, from: ca.last, record: link}
  - {id: with, at: 200ms, do: sa_query, from: ca.last, record: link}

faults:
  - {id: crash, do: node_down, node: core-0-0, at: 100us, until: 80ms}

expect:
  - sequence:
      - {event: rx, node: ca.first, trap.number: 128}
      - {event: tx, node: ca.first, mad.method: set, mad.attr: linear_forwarding_table}
      - {event: subnet_up, time: ..10ms}
      - {event: port_state, node: core-0-0, state: active, time: 80ms..}
  # The SA has two records for each of the 48 cables.
  - {metric: records, of: without, is: 88}
  - {metric: records, of: with, is: 96}
  # New routes are there within milliseconds, but a flow that lost its whole window waits out its ACK time-out of 67 ms.
  - {metric: bytes, of: flow, is: 32MiB}
  - {metric: duration, of: flow, is: 67ms..70ms}
