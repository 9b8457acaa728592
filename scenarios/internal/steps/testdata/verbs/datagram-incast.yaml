version: 1
description: A receiver of datagrams has 512 buffers for each source of an incast, however slowly it polls.
topology: {star: [sink, a, b, c]}
sweep:
  count: [512, 600]
nodes:
  - {select: sink, poll_time: 1ms}
steps:
  - {id: flow, do: stream, from: [a, b, c], to: sink, transport: ud, size: 8B, count: $count}
expect:
  - {metric: messages, of: flow, is: 1536}
  - {count: {event: drop, reason: no_buffer}, where: {count: 600}, is: 264}
