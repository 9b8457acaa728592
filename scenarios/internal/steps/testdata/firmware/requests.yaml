version: 1
description: Requests by LID and by directed route, to agents that answer, refuse or are not there.
topology: {cables: {switches: [s], links: [[a, 1, s, 1], [b, 1, s, 2], [c, 1, s, 3], [a, 2, s, 4]]}}
nodes:
  - {select: [a, b], snoop: [send_completions, recvs]}
steps:
  - {id: all, do: mad, from: [a, b], to: [c, s], attr: node_description, count: 3}
  - {id: near, do: mad, from: a, route: [], count: 2}
  - {id: far, do: mad, from: a, route: [2, 2], attr: port_info}
  - {id: counters, do: mad, from: s, to: b, class: perf, attr: port_counters, data: "0001"}
  - {id: nobody, do: mad, from: a, to: b, class: vendor}
  - {id: unheard, do: mad, from: a, to: b, class: vendor, method: send, timeout: 1ms, retries: 1, count: 2}
  - {id: one-way, do: mad, from: a, to: b, class: vendor, method: send, timeout: 0s}
expect:
  - {metric: responses, of: all, is: 12}
  - {metric: refusals, of: all, is: 0}
  - {count: {event: rx, node: c, step: all}, is: 6}
  - {metric: responses, of: near, is: 2}
  - {count: {event: tx, step: near}, is: 0}
  - {count: {event: snoop, step: near}, is: 4}
  - {metric: refusals, of: far, is: 0}
  - {count: {event: tx, node: a, port: 2}, is: 1}
  - {count: {event: rx, node: b, step: far}, is: 1}
  - {metric: responses, of: counters, is: 1}
  - {metric: refusals, of: counters, is: 0}
  - {metric: refusals, of: nobody, is: 1}
  - {count: {event: snoop, node: b, step: nobody}, is: 2}
  - {metric: status, of: unheard, is: timeout}
  - {metric: timeouts, of: unheard, is: 4}
  - {metric: duration, of: unheard, is: 4ms..4.1ms}
  - {metric: responses, of: one-way, is: 0}
