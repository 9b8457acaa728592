version: 1
description: Linux forgets a whole message after 10 s, so a sender that has not heard the final ACK by then fails.

topology: {star: [a, b]}

# "mended" cures this by the switch restart_linger, and a longer rmpp_linger.
sweep:
  firmware: [linux, mended]
nodes:
  - {firmware: $firmware}

steps:
  # 47 segments.
  - {id: bulk, do: rmpp, from: a, to: b, size: 10000B, retries: 10}

faults:
  - {id: deaf, do: drop, match: {rmpp.type: ack, rmpp.seg: 47}, until: 11s}

expect:
  # The message arrives either way. The sender just does not learn it.
  - {metric: bytes, of: bulk, is: 10000B}
  - {metric: status, of: bulk, where: {firmware: linux}, is: timeout}
  - {metric: duration, of: bulk, where: {firmware: mended}, is: 12s..12.1s}
