version: 1
description: The SA's port serves every kind of rmpp step in the SA's own class, and the SA still answers.
topology: {star: [mgr, a]}
subnet: {bring_up: sm}
steps:
  - {id: kernel, do: rmpp, from: a, to: mgr, class: sa, size: 1KiB}
  - {id: umad, do: rmpp, from: a, to: mgr, class: sa, size: 1KiB, via: umad}
  - {id: kernel-call, do: rmpp, from: a, to: mgr, class: sa, size: 1KiB, reply: 1KiB, timeout: 3s}
  - {id: umad-call, do: rmpp, from: a, to: mgr, class: sa, size: 1KiB, reply: 1KiB, timeout: 3s, via: umad}
  - {id: nodes, do: sa_query, from: a, record: node}
expect:
  - {metric: reply_bytes, of: umad-call, is: 1KiB}
  - {metric: records, of: nodes, is: 3}
