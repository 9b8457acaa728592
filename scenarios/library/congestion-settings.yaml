version: 1
description: Bad settings of congestion control do nothing, make the senders of an incast oscillate, or starve them.

# Four senders on each leaf share the link of ca.0. The victim shares the middle link with the far four.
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
  - {count: {event: drop}, is: 0}
