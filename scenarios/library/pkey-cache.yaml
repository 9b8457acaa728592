version: 1
description: Without its P_Key cache the driver waits for a device command before each MAD that it posts.

topology: {star: [a, b]}

sweep:
  cache: [true, false]

nodes:
  - {select: a, pkey_cache: $cache}

steps:
  # 1 MiB is 4,855 segments, each with a header that the driver builds.
  - {id: bulk, do: rmpp, from: a, to: b, size: 1MiB}

expect:
  # The cache is filled by five commands: the size of the table, and its four blocks.
  - {metric: device_commands, of: a, where: {cache: true}, is: 5}
  - {metric: device_commands, of: a, where: {cache: false}, is: 4855..4865}
  - {metric: duration, of: bulk, where: {cache: false}, versus: {cache: true}, is: 200%..}
