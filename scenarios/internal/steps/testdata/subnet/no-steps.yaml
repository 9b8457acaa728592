version: 1
description: A run does not end in the middle of a sweep, though that waits for a timer.
topology: {ring: {switches: 4, hosts: 1}}
subnet: {bring_up: sm, routing: updn, roots: switch-2}
faults:
  - {id: cut, do: link_down, node: switch-1, port: 2, at: 1ms}
  - {id: lost, do: drop, match: {node: host-0, mad.attr: switch_info, time: 0s..}, times: 5}
expect:
  - {count: {event: subnet_up, time: 1ms..}, is: 1..}
  - {metric: sm_timeouts, of: host-0, is: 5..}
  - {metric: sm_traps, of: host-0, is: 1..}
