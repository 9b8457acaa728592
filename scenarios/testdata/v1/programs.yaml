# Real programs, as version 1 of the language reads them. It is never edited.
version: 1
description: OpenSM and a tool.
topology: {fat_tree: 4}
subnet: {bring_up: opensm, args: [-p, "10"]}
steps:
  - {id: nodes, do: exec, node: ca.last, command: [saquery, NR], background: false}
expect:
  - {metric: exit_code, of: nodes, is: 0}
  - {output: ^NodeRecord dump, of: nodes, is: 36}
