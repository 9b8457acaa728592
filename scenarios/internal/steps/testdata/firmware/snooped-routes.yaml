version: 1
description: Each node on a directed route snoops the SMP as its own step's, although both sources use one TID.
topology: {cables: {switches: [s1, s2], links: [[a, 1, s1, 1], [b, 1, s1, 2], [s1, 3, s2, 4], [c, 1, s2, 1]]}}
nodes:
  - {snoop: [recvs]}
steps:
  - {id: far, do: mad, from: a, route: [1, 3, 1]}
  - {id: near, do: mad, from: b, route: [1]}
  - {id: local, do: mad, from: c, route: []}
expect:
  - {count: {event: snoop, step: far, mad.method: get}, is: 3}
  - {count: {event: snoop, step: far, mad.method: get_resp}, is: 3}
  - {count: {event: snoop, step: far, node: s2, port: 4}, is: 1}
  - {count: {event: snoop, step: near}, is: 2}
  - {count: {event: snoop, step: local}, is: 1}
