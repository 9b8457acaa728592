version: 1
description: One BECN raises the index by 3, and it falls by one every 102.4 us. With a timer of 0 it stays.
topology: {star: [a, b]}
sweep: {timer: [100, 0]}
subnet: {congestion_control: {cct: '0:0,0:1,0:3,0:7', ccti_increase: 3, ccti_timer: $timer}}
steps: [{id: flow, do: stream, from: a, to: b, depth: 2, for: 420us}]
faults: [{id: mark, do: rewrite, set: {fecn: true}, match: {node: a}, times: 1}]
expect:
  # A packet takes 0.33 us, so the link could carry 243 in each of these spans of 80 us.
  - {count: {event: tx, node: a, time: 20us..100us}, is: 30..31}
  - {count: {event: tx, node: a, time: 120us..200us}, where: {timer: 100}, is: 60..61}
  - {count: {event: tx, node: a, time: 220us..300us}, where: {timer: 100}, is: 121..122}
  - {count: {event: tx, node: a, time: 320us..400us}, where: {timer: 100}, is: 238..243}
  - {count: {event: tx, node: a, time: 320us..400us}, where: {timer: 0}, is: 30..31}
