version: 1
description: RC repairs a lost packet in microseconds if another follows it, but only after its time-out if none does.

topology: {star: [a, b]}

# The message has 16 packets, numbered from 0.
sweep:
  lost: [7, 15]

steps:
  - {id: flow, do: stream, from: a, to: b, size: 64KiB, count: 1}

faults:
  - {id: loss, do: drop, match: {node: a, psn: $lost}, times: 1}

expect:
  - {metric: bytes, of: flow, is: 64KiB}
  # The next packet shows the gap. The receiver sends a NAK, and the sender goes back to the packet that it names.
  - {metric: retransmits, of: flow, where: {lost: 7}, is: 9}
  - {metric: duration, of: flow, where: {lost: 7}, is: ..20us}
  # Nothing shows that the last is missing. Nothing was acknowledged either, so all 16 go again.
  - {metric: retransmits, of: flow, where: {lost: 15}, is: 16}
  - {metric: duration, of: flow, where: {lost: 15}, is: 67ms..68ms}
