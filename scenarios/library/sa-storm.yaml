version: 1
description: Every node asks for paths as a job starts; the SA falls behind, retries make it worse, and a cap cures it.

topology: {fat_tree: 4}

sweep:
  outstanding: [3, 4, 16]
  retries: [0, 3]

subnet: {bring_up: sm, sa_service_time: 1ms}

steps:
  # 16 hosts ask 64 times each. A request waits behind 16 × outstanding others: 48 ms, 64 ms or 256 ms.
  - {id: paths, do: sa_query, from: ca.*, to: ca.*, record: path, count: 4, outstanding: $outstanding, timeout: 50ms, retries: $retries}

expect:
  # While the wait is within the time-out, the SA serves each request once.
  - {metric: timeouts, of: paths, where: {outstanding: 3}, is: 0}
  - {metric: records, of: paths, where: {outstanding: 3}, is: 1024}
  - {metric: sa_served, of: ca.first, where: {outstanding: 3}, is: 1024}
  - {metric: latency.max, of: paths, where: {outstanding: 3}, is: 47ms..50ms}
  # Beyond it, the SA spends its time on requests that have been given up, and most get no answer in time.
  - {metric: status, of: paths, where: {outstanding: 4..}, is: timeout}
  - {metric: records, of: paths, where: {outstanding: 4..}, is: ..300}
  # Each retry joins the queue too, so the SA has over three times the work.
  - {metric: sa_served, of: ca.first, where: {outstanding: 4.., retries: 3}, versus: {retries: 0}, is: 300%..}
