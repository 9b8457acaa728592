version: 1
description: A P_Key is removed and put back at the same index; a sender whose cache lags fails after the table is right again.

topology: {star: [mgr, a, b]}

sweep:
  lag: [0s, 5ms]

nodes:
  - {select: a, pkey_cache_lag: $lag}

subnet:
  bring_up: sm
  sm: mgr
  partitions:
    blue: {pkey: 0x10, full: [a, b]}

steps:
  # The SM keeps a key's index, so blue is in slot 1 before and after.
  - {id: remove, at: 10ms, do: set_partition, partition: blue, full: [b]}
  - {id: restore, at: 12ms, do: set_partition, partition: blue, full: [a, b]}
  # The driver builds the header of each MAD from its cache. This step asks every 100 us, from 8 ms to 20 ms.
  - {id: poll, at: 8ms, do: mad, from: a, to: b, class: perf, partition: blue, count: 120, every: 100us, timeout: 50us, retries: 0}
  # A job that starts 4 ms after the key is back looks it up in the cache.
  - {id: late, at: 16ms, do: mad, from: a, to: b, class: perf, partition: blue}

expect:
  - {metric: status, of: poll, is: timeout}
  - {metric: pkeys, of: a, is: [0x8010, 0xffff]}
  - {count: {event: pkey_change, node: a, time: 10ms..}, is: 2}

  # An exact cache is out for as long as the key is: 2 ms.
  - {metric: timeouts, of: poll, where: {lag: 0s}, is: 19..21}
  - {metric: status, of: late, where: {lag: 0s}, is: ok}

  # One that lags is out twice. First it sends the key that its port has lost, which the switch drops.
  - {count: {event: drop, reason: bad_pkey, pkey: 0x8010, time: 10ms..12.1ms}, where: {lag: 5ms}, is: 19..21}
  # Then it learns of the removal, and sends an empty slot although the table is whole.
  - {count: {event: drop, reason: bad_pkey, pkey: 0, time: 15ms..17.1ms}, where: {lag: 5ms}, is: 19..21}
  - {metric: status, of: late, where: {lag: 5ms}, is: failed}
