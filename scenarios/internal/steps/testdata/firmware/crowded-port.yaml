version: 1
description: Steps of every kind share the ports of one node, which also runs the SA, and each counts only its own.
topology: {star: [a, b, c]}
subnet: {bring_up: sm, sm: b}
steps:
  - {id: one, do: rmpp, from: a, to: b, class: sa, size: 2000B}
  - {id: two, do: rmpp, from: c, to: b, class: sa, size: 20000B}
  - {id: file, do: rmpp, from: a, to: b, class: sa, size: 4000B, via: umad}
  - {id: call, do: rmpp, from: a, to: b, class: sa, size: 0B, reply: 201B, timeout: 3s}
  - {id: back, do: rmpp, from: b, to: a, size: 217B}
  - {id: self, do: rmpp, from: b, to: b, class: 0x06, size: 1920B, reply: 1B, timeout: 3s}
  - {id: switch, do: rmpp, from: a, to: switch.first, size: 2160B, reply: 2160B, timeout: 3s, via: umad}
  - {id: table, do: sa_query, from: c, record: node}
expect:
  - {metric: segments, of: one, is: 10}
  - {metric: acks, of: one, is: 2}
  - {metric: segments, of: two, is: 100}
  - {metric: acks, of: two, is: 3}
  - {metric: bytes, of: file, is: 4000B}
  - {metric: segments, of: call, is: 1}
  - {metric: reply_bytes, of: call, is: 201B}
  - {metric: segments, of: back, is: 2}
  - {metric: segments, of: self, is: 10}
  - {metric: acks, of: self, is: 2}
  - {metric: reply_bytes, of: switch, is: 2160B}
  - {metric: records, of: table, is: 4}
  - {count: {event: tx, step: file, rmpp.type: data}, is: 20}
  - {count: {event: tx, step: two, rmpp.type: ack}, is: 3}
