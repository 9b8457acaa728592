version: 1
description: An agent without RMPP sends one MAD at most, and acknowledges nothing.
topology: {star: [plain, full]}
sweep:
  via: [kernel, umad]
nodes:
  - {select: plain, rmpp: false}
steps:
  - {id: small, do: rmpp, from: plain, to: full, size: 216B, via: $via}
  - {id: large, do: rmpp, from: plain, to: full, size: 217B, via: $via}
  - {id: inbound, do: rmpp, from: full, to: plain, size: 1KiB, via: $via}
  - {id: call, do: rmpp, from: plain, to: full, size: 10B, reply: 1KiB, timeout: 3s, via: $via}
  - {id: both, do: rmpp, from: plain, to: plain, size: 10B, reply: 20B, timeout: 3s, via: $via}
expect:
  - {metric: bytes, of: small, is: 216B}
  - {metric: status, of: large, is: failed}
  - {metric: status, of: inbound, is: timeout}
  - {metric: acks, of: inbound, is: 0}
  - {metric: duration, of: inbound, is: 8s..8.01s}
  - {metric: status, of: call, is: timeout}
  - {metric: bytes, of: call, is: 10B}
  - {metric: reply_bytes, of: call, is: 0B}
  - {metric: reply_bytes, of: both, is: 20B}
