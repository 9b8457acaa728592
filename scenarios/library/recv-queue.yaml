version: 1
description: A burst of MADs larger than the receive queue loses the rest, and each loss costs its sender a time-out.

topology: {star: [server, c1, c2, c3, c4]}

sweep:
  queue: [64, 512]

nodes:
  # A slow host, so that the whole burst has arrived before it has dealt with one MAD.
  - {select: server, recv_queue: $queue, completion_time: 200us}

steps:
  # Four clients send 50 requests each, without waiting.
  - {id: burst, do: mad, from: c*, to: server, class: perf, attr: port_counters, count: 50, outstanding: 50}

expect:
  # Datagrams have no flow control from end to end: of 200, all but 64 are lost.
  - {count: {event: drop, node: server, reason: no_buffer, time: ..1s}, where: {queue: 64}, is: 136}
  # Those time out together and overflow the queue again: 72 are lost, and then 8.
  - {metric: qp1_dropped, of: server, where: {queue: 64}, is: 216}
  - {metric: duration, of: burst, where: {queue: 64}, is: 3s..3.1s}
  - {metric: timeouts, of: burst, where: {queue: 512}, is: 0}
  - {metric: responses, of: burst, is: 200}
