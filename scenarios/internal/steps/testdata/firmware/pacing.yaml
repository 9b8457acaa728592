version: 1
description: With answers 1 ms late, 12 requests take 12 / outstanding round trips, unless "every" spaces them further.
topology: {star: [a, b]}
sweep:
  outstanding: [1, 4, 100]
  every: [0s, 2ms]
steps:
  - {id: ask, do: mad, from: a, to: b, class: perf, count: 12, outstanding: $outstanding, every: $every}
faults:
  - {id: slow, do: delay, by: 1ms, match: {node: b}}
expect:
  - {metric: responses, of: ask, is: 12}
  - {metric: latency.min, of: ask, is: 1ms..1.1ms}
  - {metric: duration, of: ask, where: {outstanding: 1, every: 0s}, is: 12ms..12.9ms}
  - {metric: duration, of: ask, where: {outstanding: 4, every: 0s}, is: 3ms..3.9ms}
  - {metric: duration, of: ask, where: {outstanding: 100, every: 0s}, is: 1ms..1.9ms}
  - {metric: duration, of: ask, where: {every: 2ms}, is: 23ms..23.1ms}
