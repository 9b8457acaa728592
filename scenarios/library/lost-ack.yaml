version: 1
description: One lost RMPP ACK costs a 2 s time-out and a whole window sent again.

# Two hosts on one switch.
topology: {star: [a, b]}

steps:
  - {id: bulk, do: rmpp, from: a, to: b, size: 1MiB}

faults:
  # The receiver acknowledges segments 1, 65, 129 and so on. A fault that matches nothing fails the run.
  - {id: lost, do: drop, match: {rmpp.type: ack, rmpp.seg: 129}, times: 1}

expect:
  # These events must come in this order. Others may come between them.
  - sequence:
      - {event: drop, fault: lost}
      - {event: timeout, node: a}
      - {event: tx, node: a, rmpp.type: data, rmpp.seg: 66}
      - {event: rx, node: a, rmpp.type: ack, rmpp.seg: 129}
  - {metric: bytes, of: bulk, is: 1MiB}
  - {metric: retransmits, of: bulk, is: 64}
  - {metric: duration, of: bulk, is: 2s..2.2s}
