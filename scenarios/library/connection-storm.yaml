version: 1
description: All ranks connect to rank 0 as a job starts; REQs that find its MAD queue full cost 6 s, and a longer queue cures it.

topology: {fat_tree: 8}

sweep:
  recv_queue: [512, 1024]

# This is the parameter recv_queue_size of Linux's ib_core, which is 512 by default.
nodes:
  - {select: ca.0, recv_queue: $recv_queue}

steps:
  # 127 hosts make 8 connections each. There is no SA, so they have their paths at once, as from a cache.
  - {id: start, do: stream, to: ca.0, connect: cm, qps: 8, op: send, size: 64B, count: 8}

expect:
  - {metric: messages, of: start, is: 1016}
  # The REQs arrive faster than the host takes them from QP1. Nothing tells the senders of those that are dropped.
  - {metric: qp1_dropped, of: ca.0, where: {recv_queue: 512}, is: 100..}
  - {metric: connect_time, of: start, where: {recv_queue: 512}, is: 6.144s..6.5s}
  # With room for all, what remains is rank 0's own work: 261 µs for each QP.
  - {metric: qp1_dropped, of: ca.0, where: {recv_queue: 1024}, is: 0}
  - {metric: connect_time, of: start, where: {recv_queue: 1024}, is: 265ms..270ms}
