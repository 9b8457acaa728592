version: 1
description: Snoopers see each MAD of a 47-segment transfer, and the whole message once.

topology: {star: [a, b]}

nodes:
  # Each call of a snooper is an event. See them with: ibfab run snoop --trace snoop.txt --match '{event: snoop}'
  - {select: a, snoop: [posted_sends, rmpp_sends, rmpp_send_completions]}
  - {select: b, snoop: [recvs, rmpp_recvs, send_completions]}

steps:
  - {id: bulk, do: rmpp, from: a, to: b, size: 10000B}

expect:
  - sequence:
      - {event: snoop, node: a, point: posted_sends}
      - {event: snoop, node: b, point: rmpp_recvs}
      - {event: snoop, node: a, point: rmpp_send_completions}
  - {count: {event: snoop, node: a, point: rmpp_sends}, is: 47}
  - {count: {event: snoop, node: b, point: recvs}, is: 47}
  # The layer's own MADs complete like any other.
  - {count: {event: snoop, node: b, point: send_completions, rmpp.type: ack}, is: 2}
