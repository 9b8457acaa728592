version: 1
description: A source with no key in slot 0 fails the steps that go by that slot, but can send SMPs.
topology: {star: [a, b]}
nodes:
  - {select: a, pkeys: [0, 0xffff]}
steps:
  - {id: bulk, do: rmpp, from: a, to: b, size: 1KiB}
  - {id: flow, do: stream, from: a, to: b, count: 1}
  - {id: poll, do: mad, from: a, to: b, class: perf}
  - {id: smp, do: mad, from: a, to: b, class: subn}
expect:
  - {metric: status, of: bulk, is: failed}
  - {metric: status, of: flow, is: failed}
  - {metric: status, of: poll, is: failed}
  - {metric: responses, of: smp, is: 1}
  - {count: {event: drop}, is: 0}
