version: 1
description: A profile's parts override it, in whatever order they are written.
topology: {star: [a, b]}
nodes:
  - {select: a, rmpp_ack_timeout: 3ms, keep_ack_timer: true}
  - {select: b, rmpp_window: 10, rmpp_time_limit: 20ms, no_aborts: false}
  - {firmware: openib-2005}
steps:
  # 101 segments.
  - {id: whole, do: rmpp, from: a, to: b, size: 21816B}
  - {id: holed, do: rmpp, from: a, to: b, size: 21816B, retries: 2}
  - {id: linger, do: wait, for: 30ms}
faults:
  - {id: hole, do: drop, match: {step: holed, rmpp.type: data, rmpp.seg: 50}}
expect:
  - {metric: acks, of: whole, is: 11}
  - {metric: status, of: holed, is: timeout}
  - {metric: segments, of: holed, is: 51}
  - {metric: retransmits, of: holed, is: 20}
  - {metric: timeouts, of: holed, is: 3}
  - {count: {event: timeout, step: holed}, is: 3}
  - {metric: duration, of: holed, is: 9ms..10ms}
  - {count: {event: tx, node: b, rmpp.type: abort, time: 20ms..21ms}, is: 1}
