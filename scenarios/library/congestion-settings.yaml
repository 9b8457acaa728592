version: 1
description: Bad settings of congestion control do nothing, make the senders of an incast oscillate, or starve them.

# Five senders share the link of ca.0. The victim shares the links between the two leaves with one of them, ca.6,
# so it could have four fifths of the 32 Gb/s.
topology:
  link: 4xQDR
  leaf_spine: {leaves: 2, spines: 1, hosts: 6}

subnet: {congestion_control: $settings}

sweep:
  settings:
    - false
    - true
    - {ccti_timer: 1}
    - {ccti_increase: 32}
    - {ccti_timer: 20000}
    - {ccti_increase: 32, ccti_timer: 0}

steps:
  - {id: incast, do: stream, from: [ca.1..4, ca.6], to: ca.0, depth: 2, for: 20ms}
  - {id: victim, do: stream, from: ca.7, to: ca.5, depth: 4, for: 20ms}

expect:
  # Without congestion control the victim is held to the pace of ca.6. The derived settings free it, and keep the hot link busy.
  - {metric: throughput, of: victim, where: {settings: false}, is: ..7Gb/s}
  - {metric: throughput, of: victim, where: {settings: true}, is: 23Gb/s..}
  - {metric: throughput, of: incast, where: {settings: true}, is: 28Gb/s..}
  # A short timer takes each BECN back before the next comes.
  - {metric: throughput, of: victim, where: {settings: {ccti_timer: 1}}, is: ..7Gb/s}
  # Large steps throw the senders from the full rate to the end of the table, and the link idles while they climb back.
  - {metric: throughput, of: incast, where: {settings: {ccti_increase: 32}}, is: 10Gb/s..20Gb/s}
  - {metric: least_rate, of: victim, where: {settings: {ccti_increase: 32}}, is: ..1Gb/s}
  # With a long timer they stay where the first burst has left them. Without one, every mark is for good.
  - {metric: throughput, of: incast, where: {settings: {ccti_timer: 20000}}, is: ..16Gb/s}
  - {metric: throughput, of: incast, where: {settings: {ccti_increase: 32, ccti_timer: 0}}, is: ..3Gb/s}
  - {count: {event: drop}, is: 0}
