version: 1
description: Every host joins its groups as a cluster boots; a slow SA answers too late, and IPoIB's back-off still gets everyone in.

topology: {fat_tree: 8}

sweep: {service: [10us, 10ms]}

subnet: {bring_up: sm, sa_service_time: $service}

steps:
  # 128 hosts ask for the broadcast group, all-hosts and all-nodes. As in Linux, each join is sent once and waits for 3 s.
  - id: boot
    do: join
    from: ca.*
    group: [broadcast, "ff12:401b::1", "ff12:601b::1"]
    outstanding: 3
    timeout: 3s
    retries: 0
  - {id: arp, at: 10s, do: stream, transport: ud, from: ca.first, group: broadcast, size: 60B, count: 1}

expect:
  # A quick SA answers all 384 in 4 ms. The SM writes the trees in batches, so they cost fewer SMPs than there are joins.
  - {metric: responses, of: boot, where: {service: 10us}, is: 384}
  - {metric: duration, of: boot, where: {service: 10us}, is: ..6ms}
  - {count: {event: tx, node: ca.first, mad.class: subn_directed, mad.attr: multicast_forwarding_table}, where: {service: 10us}, is: ..383}
  # At 10 ms each, the SA gets through about 300 before the hosts stop waiting. It still serves the rest, whose answers nobody hears.
  - {metric: status, of: boot, where: {service: 10ms}, is: timeout}
  - {metric: timeouts, of: boot, where: {service: 10ms}, is: 84..85}
  # Those hosts ask again after 2 s, when the queue is empty. In the end a broadcast reaches all.
  - {metric: sa_served, of: ca.first, where: {service: 10ms}, is: 468..469}
  - {metric: messages, of: arp, is: 127}
