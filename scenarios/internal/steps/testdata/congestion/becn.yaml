version: 1
description: Each FECN brings one BECN, in the packet's ACK if it asks for one and otherwise in a CNP. Each raises the index.
topology: {star: [a, b]}
sweep: {up: [instant, sm]}
subnet:
  bring_up: $up
  congestion_control: {cct: ['0:0', '0:1', '0:3', '0:7', '0:9'], ccti_increase: 1, ccti_timer: 1000}
steps:
  - {id: rc, do: stream, from: a, to: b, size: 12KiB, count: 2, every: 100us}
  - {id: read, do: stream, from: a, to: b, op: read, size: 4KiB, count: 6, every: 100us}
  - {id: uc, do: stream, from: a, to: b, transport: uc, size: 4KiB, count: 2, every: 100us}
  - {id: ud, do: stream, from: a, to: b, transport: ud, count: 3, every: 100us}
faults:
  - {id: marks, do: rewrite, set: {fecn: true}, match: {node: switch.first, opcode: [rc_write_first, rc_write_middle, rc_write_last, rc_write_only, rc_read_response_only, uc_write_only]}}
  - {id: datagrams, do: rewrite, set: {fecn: true}, match: {node: switch.first, step: ud, opcode: ud_send_only}}
expect:
  - {metric: marks, of: rc, is: 6}
  - {count: {event: rx, node: a, step: rc, opcode: cnp, becn: true}, is: 4}
  - {count: {event: rx, node: a, step: rc, opcode: rc_ack, becn: 1}, is: 2}
  # The responder is the source of a read's data. Five BECNs come before its last packet, but the table ends at 4.
  - {count: {event: rx, node: b, step: read, opcode: cnp}, is: 6}
  - {metric: least_rate, of: read, is: 10Gb/s}
  - {metric: least_rate, of: uc, is: 50Gb/s}
  - {metric: least_rate, of: ud, is: 25Gb/s}
  - {metric: fecn_received, of: b, is: 11}
  - {metric: becn_received, of: a, is: 11}
  - {metric: becn_received, of: b, is: 6}
  - {metric: fecn_marked, of: switch.first, is: 0}
  - {count: {event: drop}, is: 0}
