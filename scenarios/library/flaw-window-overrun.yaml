version: 1
description: If its timer fires while the window is closed, Linux sends on past it.

topology: {star: [a, b]}

# "mended" cures this by the switch respect_window.
sweep:
  firmware: [linux, mended]
nodes:
  - {firmware: $firmware}

steps:
  # 475 segments.
  - {id: bulk, do: rmpp, from: a, to: b, size: 100KiB}

faults:
  # Linux's receiver never closes its window, but the protocol allows it, and a busy peer may. This plays one.
  - {id: busy, do: rewrite, match: {rmpp.type: ack, rmpp.seg: 65}, set: {rmpp.win: 65}, times: 1}

expect:
  # Linux runs past the window that it was told of, and so takes the ACKs of those segments for errors.
  - {metric: status, of: bulk, where: {firmware: linux}, is: aborted}
  - {count: {event: tx, node: a, rmpp.type: abort, rmpp.status: 123}, where: {firmware: linux}, is: 1..}

  # The mended sender repeats segment 65, which draws an ACK with the window as it is now.
  - {metric: retransmits, of: bulk, where: {firmware: mended}, is: 1}
  - {metric: bytes, of: bulk, where: {firmware: mended}, is: 100KiB}
