version: 1
description: What ibccconfig sets changes what packets do, and a CC_Key guards it.
topology: {star: [a, b, c]}
steps:
  - {id: before, do: stream, from: [a, b], to: c, count: 16}
  - {id: set, after: before, do: exec, command: [sh, congestion-configure.sh]}
  - {id: paced, after: set, do: stream, from: a, to: c, count: 16}
  - {id: spared, after: paced, do: stream, from: [a, c], to: b, count: 16}
  - {id: marked, after: spared, do: stream, from: [a, b], to: c, count: 16}
expect:
  - {metric: marks, of: before, is: 0}
  - {metric: throughput, of: paced, is: 24Gb/s..25Gb/s}
  - {metric: marks, of: spared, is: 0}
  - {metric: marks, of: marked, is: 50..}
  - {output: '^refused$', of: set, is: 1}
  - {output: '^CC_KeyViolations:\.+[1-9]', of: set, is: 1}
