version: 1
description: The built-in SM sends the Sets that OpenSM does, repeats one that is lost, and sends them again only where something has changed.
topology: {star: [mgr, a, b]}
sweep: {at: [mgr, switch.first]}
subnet: {bring_up: sm, sm: $at, congestion_control: true, sweep_interval: 10ms}
steps: [{id: rest, do: wait, for: 50ms}]
faults:
  - {id: lost, do: drop, match: {node: b, mad.attr: ca_congestion_setting}, times: 1}
  - {id: away, do: link_down, node: a, port: 1, at: 1ms, until: 15ms}
expect:
  - {count: {event: rx, mad.method: set, mad.attr: switch_congestion_setting, time: ..0s}, is: 1}
  # The switch's victim mask follows the host that leaves and returns.
  - {count: {event: rx, mad.method: set, mad.attr: switch_congestion_setting, time: 0s..}, is: 2}
  - {count: {event: rx, node: b, mad.method: set, mad.attr: ca_congestion_setting}, is: 2}
  - {count: {event: rx, node: b, mad.method: set, mad.attr: congestion_control_table, time: ..0s}, is: 2}
  - {count: {event: rx, node: b, mad.class: congestion, time: 0s..}, is: 0}
  - {count: {event: rx, node: a, mad.class: congestion, time: 15ms..}, is: 3}
  - {count: {event: rx, mad.class: congestion, mad.status: 1..}, is: 0}
