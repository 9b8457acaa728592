version: 1
description: Two hosts hold different keys at index 0, so an RC job that assumes index 0 gets nothing through.

topology: {star: [a, b]}

# Both hosts are full members of partitions 0x10 and 0x7fff. Only the order of their tables differs.
nodes:
  - {select: a, pkeys: [0x8010, 0xffff]}
  - {select: b, pkeys: [0xffff, 0x8010]}

steps:
  # Both QPs use slot 0, as most programs do unless told otherwise.
  - {id: by-index, do: stream, from: a, to: b, pkey_index: 0, size: 4KiB, count: 1}
  # The cure: each end looks the key up in its own table.
  - {id: by-key, after: by-index, do: stream, from: a, to: b, partition: 0x10, size: 4KiB, count: 1}

expect:
  # The sender sees only that its retries are spent. The cause shows at the receiver.
  - {metric: status, of: by-index, is: timeout}
  - {metric: bytes, of: by-index, is: 0B}
  # The first try and seven retries.
  - {count: {event: drop, node: b, reason: bad_pkey, pkey: 0x8010}, is: 8}
  - {metric: pkey_violations, of: b, is: 8}
  - {metric: bytes, of: by-key, is: 4KiB}
