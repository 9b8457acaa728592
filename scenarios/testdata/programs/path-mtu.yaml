version: 1
description: A step that names no MTU takes the narrowest of its path, and so do the datagrams of a step that names no size.
topology: {star: [a, b, c]}
steps:
  - {id: set, do: exec, command: [ibportstate, -D, "0,1", "2", mtu, "3"]}
  - {id: narrow, after: set, do: stream, from: a, to: b, size: 4KiB, count: 1}
  - {id: wide, after: set, do: stream, from: a, to: c, size: 4KiB, count: 1}
  - {id: datagrams, after: set, do: stream, from: a, to: [b, c], transport: ud, count: 2}
  - {id: large, after: set, do: stream, from: a, to: b, transport: ud, size: 2KiB}
expect:
  - {count: {event: tx, node: a, step: narrow}, is: 4}
  - {count: {event: tx, node: a, step: wide}, is: 1}
  - {metric: bytes, of: datagrams, is: 2KiB}
  - {metric: status, of: large, is: failed}
