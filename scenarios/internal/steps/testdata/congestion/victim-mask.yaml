version: 1
description: Behind a host that is slower than its link no port has credit, so only those of the victim mask mark. By default that is the host's.
topology: {cables: {switches: [s1, s2], links: [[a, 1, s1, 1], [s1, 2, s2, 2], [b, 1, s2, 3]]}}
nodes: [{select: b, pcie: 3x4}]
sweep: {case: [{ccti_increase: 0}, {ccti_increase: 0, victim_mask: []}, {ccti_increase: 0, victim_mask: 0x4}, {threshold: 0}]}
subnet: {congestion_control: $case}
steps: [{id: flow, do: stream, from: a, to: b, count: 32}]
expect:
  - {metric: fecn_marked, of: s2, port: 3, where: {case: {ccti_increase: 0}}, is: 200..300}
  - {metric: fecn_marked, of: s1, where: {case: {ccti_increase: 0}}, is: 0}
  - {metric: marks, of: flow, where: {case: {ccti_increase: 0, victim_mask: []}}, is: 0}
  - {metric: fecn_marked, of: s1, port: 2, where: {case: {ccti_increase: 0, victim_mask: 0x4}}, is: 200..300}
  - {metric: fecn_marked, of: s2, where: {case: {ccti_increase: 0, victim_mask: 0x4}}, is: 0}
  - {metric: marks, of: flow, where: {case: {threshold: 0}}, is: 0}
