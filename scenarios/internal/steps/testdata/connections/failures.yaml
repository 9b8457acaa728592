version: 1
description: A source that cannot make one of its connections sends nothing, and its step says why.
topology: {star: [mgr, a, b, dead, rebooted, outsider, crasher]}
sweep:
  bring_up: [instant, sm]
subnet:
  bring_up: $bring_up
  partitions: {blue: {pkey: 0x20, full: [a, b]}}
steps:
  - {id: silent, do: stream, from: a, to: [b, dead], connect: cm, count: 2}
  - {id: rejected, do: pingpong, from: b, to: rebooted, connect: cm}
  - {id: no_path, do: stream, from: a, to: outsider, partition: blue, connect: cm}
  - {id: crashed, do: stream, from: crasher, to: [a, b], connect: cm, at: 1s}
faults:
  - {id: unheard, do: drop, match: {step: silent, dlid: 4}}
  - {id: reboot, do: node_down, node: rebooted, at: 200us, until: 1s}
  - {id: crash, do: node_down, node: crasher, at: 1000.015ms}
expect:
  - {metric: status, of: silent, is: timeout}
  - {metric: messages, of: silent, is: 0}
  - {metric: duration, of: silent, is: 98.304s..98.31s}
  # The connection to b was made, and is taken down.
  - {count: {event: rx, node: b, step: silent, mad.attr: dreq}, is: 1}
  - {metric: status, of: rejected, is: failed}
  - {count: {event: rx, node: b, step: rejected, mad.attr: rej}, is: 1}
  - {metric: status, of: no_path, is: failed}
  - {count: {event: tx, step: no_path, mad.class: cm}, is: 0}
  - {metric: status, of: crashed, is: failed}
