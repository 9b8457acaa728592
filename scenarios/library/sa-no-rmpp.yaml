version: 1
description: The SA sends a table by RMPP to a client that has none; nobody acknowledges it, and both ends time out.

topology: {fat_tree: 4}

nodes:
  - {select: ca.last, rmpp: false}

subnet: {bring_up: sm}

steps:
  # The 36 node records take 21 segments.
  - {id: table, do: sa_query, from: ca.last, record: node}
  # One record at a time needs no RMPP.
  - {id: singly, do: sa_query, from: ca.last, record: node, to: [ca.*, switch.*]}
  # The SA tries four times, 2 s apart.
  - {id: linger, do: wait, for: 9s}

expect:
  - {metric: status, of: table, is: timeout}
  - {metric: records, of: table, is: 0}
  # The sender's window is one segment until the first ACK.
  - {count: {event: rx, node: ca.last, rmpp.type: data, rmpp.seg: 1}, is: 4}
  - {count: {event: tx, rmpp.seg: 2..}, is: 0}
  - {count: {event: tx, rmpp.type: ack}, is: 0}
  - {count: {event: timeout, node: ca.first, mad.class: sa}, is: 4}
  - {metric: records, of: singly, is: 36}
