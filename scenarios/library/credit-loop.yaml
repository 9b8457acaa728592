version: 1
description: Shortest paths round a ring wait for each other's credits for ever; up/down routing drains.

# "ibfab topo check" finds such a loop without running any traffic.
topology: {ring: {switches: 7, hosts: 2}}

# Switches begin to drop stuck packets after 1.07 s.
limit: 50ms

sweep:
  routing: [minhop, updn]

subnet: {routing: $routing}

steps:
  # Each host sends three switches onward, so every cable holds packets that need the next.
  - {id: flow, do: stream, pattern: shift, offset: 6, size: 64KiB, count: 64}

expect:
  - {count: {event: deadlock}, where: {routing: minhop}, is: 1..}
  - {metric: status, of: flow, where: {routing: minhop}, is: unfinished}
  - {count: {event: deadlock}, where: {routing: updn}, is: 0}
  - {metric: bytes, of: flow, where: {routing: updn}, is: 56MiB}
