version: 1
description: A restarted SM knows no members until they join again; a host that loses every try of its rejoin is deaf for five seconds.

topology: {star: [mgr, a, b, c]}

subnet: {bring_up: sm}

steps:
  - {id: ipoib, do: join, from: [a, b, c], group: broadcast}
  - {id: down, at: 1.5s, do: stream, transport: ud, from: a, group: broadcast, size: 60B, count: 10}
  - {id: back, at: 4s, do: stream, transport: ud, from: a, group: broadcast, size: 60B, count: 10}
  - {id: later, at: 8s, do: stream, transport: ud, from: a, group: broadcast, size: 60B, count: 10}

faults:
  - {id: restart, do: node_down, node: mgr, at: 1s, until: 2s}
  - {id: lost, do: drop, match: {node: c, mad.class: sa, mad.attr: mc_member_record}, at: 1s, times: 11}

expect:
  # The switch keeps its tables, so the SM's absence does no harm.
  - {metric: messages, of: down, is: 20}
  # Its return does: it clears them, and asks every port to register again. Only a and b get through.
  - {metric: messages, of: back, is: 10}
  - {metric: rejoins, of: b, is: 1}
  # Host c sends its join 11 times, 300 ms apart, as Linux does. It then backs off for 2 s.
  - sequence:
      - {event: drop, fault: lost, time: 2s..2.1s}
      - {event: timeout, node: c, time: 5.3s..5.4s}
      - {event: rx, node: c, mad.attr: mc_member_record, mad.status: 0, time: 7.3s..7.4s}
  - {metric: messages, of: later, is: 20}
