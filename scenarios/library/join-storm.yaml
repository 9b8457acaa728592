version: 1
description: Every host joins its groups as a cluster boots; a slow SA answers too late, and IPoIB's back-off still gets everyone in.

topology: {fat_tree: 8}

sweep: {service: [10us, 10ms]}

subnet: {bring_up: sm, sa_service_time: $service}

steps:
  # 128 hosts ask for the broadcast group, all-hosts and all-nodes. As in Linux, a join is sent again every 300 ms, ten times.
  - id: boot
    do: join
    from: ca.*
    group: [broadcast, "ff12:401b::1", "ff12:601b::1"]
    outstanding: 3
    timeout: 300ms
    retries: 10
  - {id: arp, at: 1min, do: stream, transport: ud, from: ca.first, group: broadcast, size: 60B, count: 1}

expect:
  # A quick SA answers all 384 in 4 ms. The SM writes the trees in batches, so they cost fewer SMPs than there are joins.
  - {metric: responses, of: boot, where: {service: 10us}, is: 384}
  - {metric: duration, of: boot, where: {service: 10us}, is: ..6ms}
  - {count: {event: tx, node: ca.first, mad.class: subn_directed, mad.attr: multicast_forwarding_table}, where: {service: 10us}, is: ..383}
  # At 10 ms each, the SA answers 330 in the 3.3 s for which the hosts wait. By then their retries have filled its queue for 22 s more.
  - {metric: status, of: boot, where: {service: 10ms}, is: timeout}
  - {metric: responses, of: boot, where: {service: 10ms}, is: 329..330}
  # The other 54 joins are repeated after pauses of 2, 4 and 8 s, in vain, and add to the queue. It drains in the pause of 16 s.
  - {count: {event: tx, mad.method: set, mad.attr: mc_member_record, time: 4s..40s}, where: {service: 10ms}, is: 1782..1815} # 3 × 54 × 11
  - {count: {event: tx, mad.method: set, mad.attr: mc_member_record, time: 50s..}, is: 0}
  # In the end a broadcast reaches all.
  - {metric: messages, of: arp, is: 127}
