version: 1
description: Each kind of record comes as a whole table and for chosen ports.
topology: {fat_tree: 4}
sweep:
  sm: [ca.first, core-1-1]
subnet: {bring_up: sm, sm: $sm, qos: {sl2vl: [0, 1]}}
steps:
  - {id: nodes, do: sa_query, from: [ca.first, switch.last], record: node, count: 2}
  - {id: node, do: sa_query, from: ca.last, record: node, to: edge-*}
  - {id: links, do: sa_query, from: ca.last, record: link}
  - {id: link, do: sa_query, from: ca.last, record: link, to: [ca.3, agg-0-0]}
  - {id: ports, do: sa_query, from: ca.last, record: port_info}
  - {id: port, do: sa_query, from: ca.last, record: port_info, to: [ca.3, agg-0-0]}
  - {id: paths, do: sa_query, from: ca.last, record: path}
  - {id: path, do: sa_query, from: ca.*, record: path, to: ca.*, outstanding: 4}
  - {id: multi, do: sa_query, from: ca.last, record: multi_path, to: "*"}
  - {id: keys, do: sa_query, from: ca.last, record: pkey_table, to: ca.3}
  - {id: switches, do: sa_query, from: ca.last, record: switch_info, to: "*"}
  - {id: manager, do: sa_query, from: ca.last, record: sm_info}
  - {id: guids, do: sa_query, from: ca.last, record: guid_info}
  - {id: tables, do: sa_query, from: ca.last, record: linear_forwarding_table}
  - {id: maps, do: sa_query, from: ca.last, record: sl_to_vl_table, to: [ca.3, agg-0-0]}
  - {id: weights, do: sa_query, from: ca.last, record: vl_arbitration_table, to: ca.3}
  - {id: subscriptions, do: sa_query, from: ca.last, record: inform_info}
  - {id: class, do: sa_query, from: ca.last, record: class_port_info}
expect:
  - {metric: records, of: nodes, is: 144}
  - {metric: records, of: node, is: 8}
  - {metric: records, of: links, is: 96}
  - {metric: records, of: link, is: 5}
  - {metric: records, of: ports, is: 116}
  - {metric: records, of: port, is: 6}
  - {metric: records, of: paths, is: 1296}
  - {metric: records, of: path, is: 256}
  - {metric: records, of: multi, is: 36}
  # The request takes four segments, and the requester acknowledges the final ACK before the response starts.
  - sequence:
      - {event: tx, step: multi, mad.method: get_multi, rmpp.type: data, rmpp.seg: 4}
      - {event: tx, step: multi, node: ca.last, rmpp.type: ack, rmpp.seg: 0}
      - {event: rx, step: multi, node: ca.last, rmpp.type: data, rmpp.seg: 12}
  - {metric: records, of: keys, is: 4}
  - {metric: records, of: switches, is: 20}
  - {metric: responses, of: switches, is: 36}
  - {metric: records, of: manager, is: 1}
  - {metric: records, of: guids, is: 144} # As from OpenSM: four blocks for each of the 36 end ports.
  - {metric: records, of: tables, is: 20}
  - {metric: records, of: maps, is: 26} # As from OpenSM: one of the host, and 5 by 5 of the switch, with its port 0.
  - {metric: records, of: weights, is: 4}
  - {metric: records, of: subscriptions, is: 0}
  - {metric: records, of: class, is: 1}
  - {count: {event: subnet_up}, is: 1}
