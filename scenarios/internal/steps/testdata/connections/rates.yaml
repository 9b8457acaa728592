version: 1
description: A stream's rates and its time to post leave out the connecting, and its duration does not.
topology: {star: [a, b]}
sweep:
  connect: [instant, cm]
steps:
  - {id: flow, do: stream, from: a, to: b, connect: $connect, for: 100us}
expect:
  - {metric: throughput, of: flow, where: {connect: cm}, versus: {connect: instant}, is: 99%..101%}
  - {metric: messages, of: flow, where: {connect: cm}, versus: {connect: instant}, is: 99%..101%}
  - {metric: duration, of: flow, where: {connect: cm}, versus: {connect: instant}, is: 150%..}
