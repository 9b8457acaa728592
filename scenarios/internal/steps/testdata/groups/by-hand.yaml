version: 1
description: The mad step sets the SA's component mask and SM_Key, and sa_query counts groups, members and services.
topology: {star: [mgr, a, b]}
subnet: {bring_up: sm}
steps:
  - {id: join, do: join, from: [a, b], group: [broadcast, "ff12::1"]}
  - {id: any, after: join, do: mad, from: a, to: mgr, class: sa, attr: mc_member_record}
  - {id: one, after: join, do: mad, from: a, to: mgr, class: sa, attr: mc_member_record, component_mask: 1, data: ff120000000000000000000000000001}
  - {id: both, after: join, do: mad, from: a, to: mgr, class: sa, attr: mc_member_record, component_mask: 1, sm_key: 1, data: ff120000000000000000000000000001}
  - {id: offer, do: mad, from: a, to: mgr, class: sa, method: set, attr: service_record, component_mask: 3, data: "0000000000000007"}
  - {id: groups, after: join, do: sa_query, from: b, record: mc_member}
  - {id: members, after: join, do: sa_query, from: b, record: mc_member, sm_key: 1}
  - {id: own, after: join, do: sa_query, from: b, record: mc_member, to: [a, mgr]}
  - {id: tables, after: join, do: sa_query, from: b, record: multicast_forwarding_table}
  - {id: services, after: offer, do: sa_query, from: b, record: service}
expect:
  - {metric: refusals, of: any, is: 1}
  - {metric: refusals, of: one, is: 0}
  - {metric: refusals, of: both, is: 1}
  - {metric: records, of: groups, is: 2}
  - {metric: records, of: members, is: 4}
  - {metric: records, of: own, is: 2}
  - {metric: records, of: tables, is: 1}
  - {metric: records, of: services, is: 1}
