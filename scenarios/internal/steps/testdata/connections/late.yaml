version: 1
description: A connection is still made after the passive end has spent its retries, and a malformed REQ is counted.
topology: {star: [a, b]}
steps:
  - {id: ping, do: pingpong, from: a, to: b, connect: cm, count: 3}
  - {id: again, do: stream, from: b, to: a, connect: cm, count: 3, after: ping}
faults:
  - {id: lost, do: drop, match: {mad.attr: rep}, times: 16, until: 66s}
  - {id: spoilt, do: rewrite, match: {step: again, mad.attr: req}, set: {mad.attr: 0x99}, times: 1}
expect:
  # The passive end gives up after 16 × 4.096 s, and takes the REQ of 11 × 6.144 s for a new one.
  - {metric: connect_time, of: ping, is: 67.584s..67.59s}
  - {metric: cm_duplicates, of: b, is: 10}
  - {metric: cm_malformed, of: a, is: 1}
  - {metric: connect_time, of: again, is: 6.144s..6.15s}
