version: 1
description: The receiver notices a segment in the wrong place, although every CRC and length is right.
topology: {star: [a, b]}
steps:
  - {id: bulk, do: rmpp, from: a, to: b, size: 10KiB}
faults:
  - {id: renumber, do: rewrite, match: {rmpp.type: data, rmpp.seg: 3}, set: {rmpp.seg: 4}, times: 1}
expect:
  - {metric: status, of: bulk, is: failed}
  - {metric: bytes, of: bulk, is: 0B}
