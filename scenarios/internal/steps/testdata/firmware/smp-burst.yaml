version: 1
description: A slow host keeps as many SMPs of a burst as its VL15 buffer holds, and other MADs are not bound by it.
topology: {star: [a, b]}
sweep:
  buffer: [1, 3]
nodes:
  - {select: b, vl15_buffer: $buffer, completion_time: 1ms}
steps:
  - {id: smps, do: mad, from: a, to: b, class: subn, count: 10, outstanding: 10, retries: 0}
  - {id: others, after: smps, do: mad, from: a, to: b, class: perf, count: 10, outstanding: 10, retries: 0}
expect:
  - {metric: status, of: smps, is: timeout}
  - {metric: responses, of: smps, is: $buffer}
  - {metric: vl15_dropped, of: b, where: {buffer: 1}, is: 9}
  - {count: {event: drop, node: b, reason: vl15}, where: {buffer: 3}, is: 7}
  - {metric: responses, of: others, is: 10}
