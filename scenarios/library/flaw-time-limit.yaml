version: 1
description: Linux's receiver aborts a transfer 40 s after its first segment, although it is advancing.

topology: {star: [a, b]}

# "mended" cures this by the switch restart_time_limit.
sweep:
  firmware: [linux, mended]
nodes:
  - {firmware: $firmware}

steps:
  - {id: bulk, do: rmpp, from: a, to: b, size: 2MiB, retries: 7}

faults:
  # About half of the 152 windows lose a segment, and each loss waits 2 s for the sender's timer.
  - {id: noise, do: drop, match: {rmpp.type: data, rmpp.seg: 2..}, rate: 1%}

expect:
  - {metric: status, of: bulk, where: {firmware: linux}, is: aborted}
  - {metric: duration, of: bulk, where: {firmware: linux}, is: 40s..40.1s}

  - {metric: bytes, of: bulk, where: {firmware: mended}, is: 2MiB}
  - {metric: duration, of: bulk, where: {firmware: mended}, is: 60s..}
