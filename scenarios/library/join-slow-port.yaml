version: 1
description: A link that has trained down still carries unicast, but the SA refuses its port the broadcast group, so IPoIB stays down.

topology:
  cables:
    switches: [sw]
    links: [[mgr, 1, sw, 1], [a, 1, sw, 2], [b, 1, sw, 3], [slow, 1, sw, 4, 1xSDR]]

subnet: {bring_up: sm}

steps:
  # The broadcast group has OpenSM's default rate, 10 Gb/s, and the slow port has 2.5.
  - {id: ipoib, do: join, from: [a, b, slow], group: broadcast}
  - {id: arp, after: ipoib, do: stream, transport: ud, from: a, group: broadcast, size: 60B, count: 10}
  - {id: verbs, do: pingpong, from: a, to: slow, count: 10}
  # A group that is made at the port's own rate takes it.
  - {id: modest, do: join, from: [a, b, slow], group: "ff12::1", rate: 1xSDR}
  - {id: news, after: modest, do: stream, transport: ud, from: a, group: "ff12::1", size: 60B, count: 10}
  - {id: minute, do: wait, for: 1min}

expect:
  - {metric: refusals, of: ipoib, is: 1}
  - {metric: messages, of: arp, is: 10}
  - {metric: status, of: verbs, is: ok}
  - {metric: refusals, of: modest, is: 0}
  - {metric: messages, of: news, is: 20}
  # The port never gives up: it asks again after 2, 6, 14, 30 and 46 s, and the SA refuses each time.
  - {metric: rejoins_failed, of: slow, is: 5}
  - {count: {event: rx, node: slow, mad.attr: mc_member_record, mad.status: 0x0200}, is: 6}
