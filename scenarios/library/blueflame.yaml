version: 1
description: Each read that the card must make from its host adds a PCIe round trip to a small message's latency.

topology: {star: [a, b], link: 4xQDR}

sweep:
  blueflame: [true, false]
  inline: [64B, 0B]

steps:
  - {id: ping, do: pingpong, from: a, to: b, op: write, size: 8B, count: 100, blueflame: $blueflame, inline: $inline}

expect:
  # The processor pushes the WQE, payload and all.
  - {metric: blueflame_posts, of: ping, where: {blueflame: true, inline: 64B}, is: 100}
  - {metric: latency.p50, of: ping, where: {blueflame: true, inline: 64B}, is: 0.9us..1.1us}
  # After a doorbell the card fetches the WQE.
  - {metric: latency.p50, of: ping, where: {blueflame: false, inline: 64B}, is: 1.2us..1.4us}
  # And then the payload, if that is not inline. The driver of a ConnectX-3 pushes no such WQE.
  - {metric: doorbell_posts, of: ping, where: {inline: 0B}, is: 100}
  - {metric: latency.p50, of: ping, where: {inline: 0B}, is: 1.55us..1.75us}
