version: 1
description: A Linux sender that gives up says nothing, so the receiver holds half a message for the whole 40 s.

topology: {star: [a, b]}

# "mended" cures this by the switch abort_on_give_up. Only the sender changes here.
sweep:
  firmware: [linux, mended]
nodes:
  - {select: a, firmware: $firmware}
  - {select: b, firmware: mended}

steps:
  - {id: bulk, do: rmpp, from: a, to: b, size: 100KiB, retries: 1}
  - {id: linger, do: wait, for: 45s}

faults:
  - {id: hole, do: drop, match: {rmpp.type: data, rmpp.seg: 100}}

expect:
  - {metric: status, of: bulk, is: timeout}

  # ABORT 118, "total time too long", is the receiver letting go at last.
  - {count: {event: tx, node: a, rmpp.type: abort}, where: {firmware: linux}, is: 0}
  - {count: {event: tx, node: b, rmpp.type: abort, rmpp.status: 118, time: 40s..}, where: {firmware: linux}, is: 1}

  # ABORT 126, "too many retries", frees it after 4 s.
  - {count: {event: rx, node: b, rmpp.type: abort, rmpp.status: 126, time: 4s..4.1s}, where: {firmware: mended}, is: 1}
  - {count: {event: tx, node: b, rmpp.type: abort}, where: {firmware: mended}, is: 0}
