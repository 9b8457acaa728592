# Every form of topology, as version 1 of the language reads them. It is never edited.
version: 1
description: Every form of topology.
sweep:
  form:
    - {file: fabric.topo}
    - {star: [a, b], link: 4xHDR}
    - {fat_tree: 4}
    - {ring: {switches: 3, hosts: 2}}
    - {torus: {dims: [2, 3], hosts: 1}}
    - {dragonfly: {groups: 3, switches: 2, hosts: 1}}
    - {cables: {links: [[a, 1, b, 1, 4xQDR, 1us]]}}
topology: $form
steps: [{id: bulk, do: rmpp, from: ca.first, to: ca.last, size: 1000B}]
expect: [{metric: bytes, of: bulk, is: 1000B}]
