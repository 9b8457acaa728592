version: 1
description: A standby OpenSM takes over when the master's node loses power. Needs --allow-exec.

topology: {fat_tree: 4}

# The real OpenSM brings the subnet up, with priority 10.
subnet: {bring_up: opensm, sm: ca.first, args: [-p, "10"]}

steps:
  # A second one, of lower priority. The run does not wait for a background step.
  - {id: standby, do: exec, node: ca.last, command: [opensm, -F, /dev/null, -p, "5", -f, stdout], background: true}
  - {id: before, at: 20s, do: exec, node: ca.5, command: [sminfo]}
  - {id: later, at: 5min, do: exec, node: ca.5, command: [sminfo]}
  - {id: nodes, after: later, do: exec, node: ca.5, command: [saquery, NR]}

faults:
  - {id: crash, do: node_down, node: ca.first, at: 30s}

expect:
  - {output: priority 10 state 3 SMINFO_MASTER, of: before, is: 1}
  - {output: Entering MASTER state, of: standby, is: 1}
  - {output: priority 5 state 3 SMINFO_MASTER, of: later, is: 1}
  # The new master has found every node but the dead one.
  - {output: NodeRecord dump, of: nodes, is: 35}
