version: 1
description: A replay takes the time of its longest chain of dependencies, and sends that are eager wait for no receive.
topology: {star: [a, b]}
steps:
  - {id: overlap, do: replay, file: overlap.goal}
  - {id: eager, do: replay, after: overlap, file: head-to-head.goal, costs: {eager_limit: 64KiB}}
expect:
  - {metric: duration, of: overlap, is: 301us..305us}
  - {metric: messages, of: overlap, is: 2}
  - {metric: bytes, of: eager, is: 128KiB}
