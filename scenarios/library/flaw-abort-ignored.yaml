version: 1
description: A Linux receiver ignores its sender's ABORT, and holds half a message for the whole 40 s.

topology: {star: [a, b]}

# "mended" cures this by the switch receiver_obeys_abort. Only the receiver changes here.
sweep:
  firmware: [linux, mended]
nodes:
  - {select: a, firmware: mended}
  - {select: b, firmware: $firmware}

steps:
  - {id: bulk, do: rmpp, from: a, to: b, size: 100KiB, retries: 1}
  - {id: linger, do: wait, for: 45s}

faults:
  - {id: hole, do: drop, match: {rmpp.type: data, rmpp.seg: 100}}

expect:
  - {metric: status, of: bulk, is: timeout}
  - {count: {event: rx, node: b, rmpp.type: abort, rmpp.status: 126}, is: 1}

  # Only a receiver that still holds the transfer reaches its time limit, and says so with ABORT 118.
  - {count: {event: tx, node: b, rmpp.type: abort, rmpp.status: 118, time: 40s..}, where: {firmware: linux}, is: 1}
  - {count: {event: tx, node: b, rmpp.type: abort}, where: {firmware: mended}, is: 0}
