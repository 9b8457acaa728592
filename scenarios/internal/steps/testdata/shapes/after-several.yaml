version: 1
description: A step waits for the last of several, and a sweep can turn a step or a fault off.
topology: {star: [a, b]}
sweep:
  slow: [true, false]
steps:
  - {id: lone, do: pingpong, from: a, to: b, count: 1, timeout: 10us, retries: 0}
  - {id: short, do: wait, for: 1ms}
  - {id: long, do: wait, for: 5ms, enabled: $slow}
  - {id: ping, do: pingpong, from: a, to: b, count: 1, after: [long, short, short], timeout: 10us, retries: 0}
  - {id: late, do: pingpong, from: a, to: b, count: 1, at: 6ms}
faults:
  - {id: early, do: drop, match: {node: a}, until: 4ms}
  - {id: lost, do: drop, match: {step: late}, times: 1, enabled: $slow}
expect:
  - {metric: status, of: lone, is: timeout}
  - {metric: status, of: ping, where: {slow: true}, is: ok}
  - {metric: status, of: ping, where: {slow: false}, is: timeout}
  - {metric: status, of: long, where: {slow: false}, is: skipped}
  - {metric: retransmits, of: late, where: {slow: true}, is: 1}
  - {metric: retransmits, of: late, where: {slow: false}, is: 0}
