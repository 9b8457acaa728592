version: 1
description: Each of an adapter's settings moves latency or throughput by what it says.
topology: {star: [a, b, c, d, e, f, g, h], link: 4xEDR}
nodes:
  - select: [a, b]
    pcie: 5x32
    pcie_read_latency: 1us
    pcie_write_latency: 2us
    send_latency: 4us
    receive_latency: 8us
    post_time: 16us
    blueflame_time: 32us
    poll_time: 64us
    staging_time: 4096us
    adapter: cx4 # It may come after what overrides it.
  - {select: [c, d], pcie: 3x4, pcie_payload: 128B}
  - {select: e, packet_gap: 670ns}
  - {select: g, pcie_reads: 1, pcie_read_latency: 10us}
steps:
  - {id: ping, do: pingpong, from: a, to: b, size: 32B, inline: 0B, count: 3}
  - {id: slot, do: stream, from: c, to: d, count: 100}
  - {id: gap, do: stream, from: e, to: f, count: 100}
  - {id: reads, do: stream, from: g, to: h, count: 100}
expect:
  # The sum, with two PCIe writes and two stagings of 128 us, and 0.17 us on the way. The poll of the ACK is hidden.
  - {metric: latency.p50, of: ping, is: 385.1us..385.3us}
  # Four lanes carry 31.5 Gb/s, and 128 bytes take 164.
  - {metric: throughput, of: slot, is: 24.4Gb/s..24.6Gb/s}
  # A packet every 330 + 670 ns.
  - {metric: throughput, of: gap, is: 32.6Gb/s..32.8Gb/s}
  # A packet every 10.3 us.
  - {metric: throughput, of: reads, is: 3.15Gb/s..3.2Gb/s}
