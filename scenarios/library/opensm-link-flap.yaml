version: 1
description: A link fails and comes back in the middle of OpenSM's sweep, and ends up active again. Needs --allow-exec.

topology: {fat_tree: 4}
subnet: {bring_up: opensm}

# The first fault raises trap 128, which starts a sweep. The flap meets that sweep at several of its stages.
sweep:
  down: [1000100us, 1000400us, 1000700us]

faults:
  - {id: trigger, do: link_down, node: ca.7, at: 1s}
  - {id: flap, do: link_down, node: switch.first, port: 3, at: $down, until: 1001ms}

steps:
  - {id: links, at: 30s, do: exec, node: ca.last, command: [iblinkinfo, --switches-only, --line]}
  - {id: traffic, at: 30s, do: stream, from: ca.first, to: ca.last, size: 4KiB, count: 100}

expect:
  # The sweep has begun when the link fails, and has not ended when it comes back.
  - {count: {event: subnet_up, time: 1s..1001ms}, is: 0}
  - sequence:
      - {event: rx, node: ca.first, trap.number: 128}
      - {event: tx, node: ca.first, mad.attr: node_info}
      - {event: port_state, node: switch.first, port: 3, state: down}
      - {event: port_state, node: switch.first, port: 3, state: active}
      - {event: subnet_up}
  # Of the 80 switch ports, only the one that faces ca.7 is not active.
  - {output: Active/ +LinkUp, of: links, is: 79}
  - {metric: messages, of: traffic, is: 100}
