version: 1
description: 64 MiB by RMPP across a fat tree of 1,344 nodes.

# Any of these can be changed from the command line: --set size=8MiB.
vars:
  size: 64MiB

# 1,024 hosts and 320 switches. To use your own fabric, save the output of ibnetdiscover
# and write "topology: {file: fabric.topo}", or pass --topology fabric.topo.
topology: {fat_tree: 16, link: 4xEDR}

steps:
  # The message is cut into MADs of 216 data bytes. Each is a work request, a packet and a completion.
  - {id: bulk, do: rmpp, from: ca.first, to: ca.last, size: $size}

expect:
  # The receiver counts only bytes that equal what was sent.
  - {metric: bytes, of: bulk, is: $size}
  - {metric: retransmits, of: bulk, is: 0}
  - {count: {event: drop}, is: 0}
