version: 1
description: >-
  A fast host writes to a slow one. The connection manager gives it the path record's rate, so it never waits for credit.
  Without that it does. Either way the data comes at the rate of the slow link, less its headers.
topology:
  cables:
    switches: [sw]
    links: [[slow1, 1, sw, 1, 4xQDR], [slow2, 1, sw, 2, 4xQDR], [told, 1, sw, 3, 4xEDR], [untold, 1, sw, 4, 4xEDR]]
nodes:
  - {select: ca.*, adapter: cx5}
steps:
  - {id: paced, do: stream, from: told, to: slow1, connect: cm, count: 200}
  - {id: unpaced, do: stream, from: untold, to: slow2, count: 200}
expect:
  - {metric: port_xmit_wait, of: told, is: 0}
  - {metric: port_xmit_wait, of: untold, is: 100000..}
  - {metric: throughput, of: paced, is: 31.5Gb/s..32Gb/s}
  - {metric: throughput, of: unpaced, is: 31.5Gb/s..32Gb/s}
