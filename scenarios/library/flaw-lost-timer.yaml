version: 1
description: With a timeout of 2 s or less Linux loses its ACK timer, so one lost segment stalls a transfer for 40 s.

topology: {star: [a, b]}

# "mended" cures this by the switch keep_ack_timer.
sweep:
  firmware: [linux, mended]
nodes:
  - {firmware: $firmware}

steps:
  - {id: call, do: rmpp, from: a, to: b, size: 100KiB, reply: 10KiB, timeout: 1s}

faults:
  - {id: lost, do: drop, match: {node: a, rmpp.type: data, rmpp.seg: 100}, times: 1}

expect:
  # The sender never tries again. Only the receiver's time limit ends the wait.
  - {metric: timeouts, of: call, where: {firmware: linux}, is: 0}
  - {metric: status, of: call, where: {firmware: linux}, is: aborted}
  - {metric: duration, of: call, where: {firmware: linux}, is: 40s..40.1s}

  - {metric: reply_bytes, of: call, where: {firmware: mended}, is: 10KiB}
  - {metric: duration, of: call, where: {firmware: mended}, is: 1s..1.1s}
