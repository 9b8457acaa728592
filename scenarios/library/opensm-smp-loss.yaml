version: 1
description: OpenSM brings the subnet up although one SMP in twenty is lost. Needs --allow-exec.

topology: {fat_tree: 4}
subnet: {bring_up: opensm}

# Without "at" the fault acts from power-on. Requests and responses are both lost.
faults:
  - {id: loss, do: drop, match: {vl: 15}, rate: 5%}

steps:
  - {id: nodes, do: exec, node: ca.last, command: [saquery, NR]}
  - {id: links, do: exec, node: ca.last, command: [saquery, LR]}
  # Every host reaches every other on the tables that OpenSM has written.
  - {id: traffic, do: stream, pattern: all, size: 4KiB, count: 15}

expect:
  # A sweep takes about 900 SMPs and as many responses. Each loss costs OpenSM a time-out of 200 ms.
  - {count: {event: drop, fault: loss}, is: 40..}
  - {count: {event: timeout, node: ca.first}, is: 40..}
  - {output: NodeRecord dump, of: nodes, is: 36}
  - {output: LinkRecord dump, of: links, is: 96}
  - {metric: messages, of: traffic, is: 240}
