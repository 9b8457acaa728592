version: 1
description: Linux never repeats the final ACK of a response, so if that is lost the responder spends all its retries.

topology: {star: [a, b]}

# "mended" cures this by the switch repeat_final_ack.
sweep:
  firmware: [linux, mended]
nodes:
  - {firmware: $firmware}

steps:
  # The reply has 50 segments.
  - {id: call, do: rmpp, from: a, to: b, class: sa, size: 100B, reply: 10000B, timeout: 10s}
  # The call is over long before the responder is, so this keeps the run going.
  - {id: linger, do: wait, for: 10s}

faults:
  - {id: lost, do: drop, match: {node: a, rmpp.type: ack, rmpp.seg: 50}, times: 1}

expect:
  - {metric: reply_bytes, of: call, is: 10000B}

  # Three retries of segments 2 to 50, all ignored, and a fourth firing to give up.
  - {count: {event: timeout, node: b}, where: {firmware: linux}, is: 4}
  - {metric: retransmits, of: call, where: {firmware: linux}, is: 147}

  - {count: {event: timeout, node: b}, where: {firmware: mended}, is: 1}
  - {metric: retransmits, of: call, where: {firmware: mended}, is: 1..49}
