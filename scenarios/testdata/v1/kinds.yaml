# Every kind of step and fault that needs no real program, as version 1 of the language reads them. It is never edited.
version: 1
description: Every kind of step and fault.
vars:
  size: 4KiB
sweep:
  seed: 1..2
topology: {ring: {switches: 3, hosts: 1}}
nodes:
  - {firmware: mended, adapter: cx3, pcie: 3x8, driver: kernel-2012, blueflame_split: 10%, pkey_cache_lag: 1µs}
  - {select: [host-1, ca.last], snoop: [rmpp_recvs], send_queue: 64, completion_time: 2us, counters: {port: 1, symbol_error: 5}}
subnet:
  bring_up: sm
  sm: host-2
  routing: updn
  roots: switch-0
  partitions: partitions.conf
  qos: {sl2vl: [0, 1], high: [[1, 64]], low: [[0, 16]], high_limit: 1}
steps:
  - {<<: &ends {from: host-0, to: host-1}, id: call, do: rmpp, class: sa, size: $size, reply: 1KiB, timeout: 1min, retries: 7, via: umad}
  - {id: walk, do: mad, after: call, from: host-2, route: [1], attr: switch_info, count: 2, every: 1us, outstanding: 2}
  - {id: nodes, do: sa_query, after: walk, from: ca.*, record: node}
  - {id: join, do: set_partition, after: nodes, partition: blue, full: [host-0], limited: [host-1]}
  - {<<: *ends, id: ping, do: pingpong, after: join, at: 1ms, op: write, size: 8B, count: 3, partition: blue, sl: 1}
  - {id: flow, do: stream, after: ping, pattern: shift, offset: 2, transport: ud, mtu: 1KiB, count: 4, depth: 2, pkey_index: 0}
  - {id: rest, do: wait, at: 1min, for: 10s}
faults:
  - {id: lost, do: drop, match: {step: call, node: host-0, rmpp.seg: 3}, times: 1}
  - {id: spoilt, do: corrupt, match: {step: call, node: host-0, rmpp.seg: 5..6}, skip: 1, times: 1}
  - {id: echo, do: duplicate, match: {step: nodes, mad.method: get_table}, rate: 0.1%}
  - {id: late, do: delay, by: 250ns, match: {step: flow}}
  - {id: lane, do: rewrite, match: {step: ping}, set: {sl: 0}, times: 1}
  - {id: noise, do: bit_errors, node: host-1, rate: 1e-15}
  - {id: cut, do: link_down, node: host-0, at: 61s}
  - {id: mended, do: link_up, node: host-0, at: 62s}
  - {id: slow, do: link_rate, node: host-1, port: 1, link: 1xSDR, at: 63s, until: 64s}
  - {id: stuck, do: stall, node: host-1, at: 64s, until: 64.001s}
  - {id: off, do: node_down, node: host-1, at: 65s}
  - {id: on, do: node_up, node: host-1, at: 66s}
expect:
  - {metric: reply_bytes, of: call, is: 1KiB}
  - {metric: responses, of: walk, is: 2}
  - {metric: records, of: nodes, is: 18}
  - {metric: status, of: join, is: [ok, timeout]}
  - {metric: latency.p99, of: ping, is: ..1ms}
  - {metric: messages, of: flow, is: 12}
  - {metric: throughput, of: flow, is: 1Mb/s..}
  - {metric: symbol_error, of: host-1, port: 1, is: 5..}
  - {count: {event: snoop, point: rmpp_recvs, step: call}, where: {seed: 2..}, is: 1}
