// Package rmpp carries a management message larger than one MAD as numbered segments, by InfiniBand's Reliable
// Multi-Packet Protocol as Linux speaks it.
//
// A [Message] is the thing carried, and a [Profile] chooses between Linux's behaviour and its variants. Those two are
// all that a user of package mad needs. The rest is the protocol for that package to drive: [Classify] sorts what
// arrives, a [Sender] paces one outbound message and a [Receiver] joins one inbound message. They own no port and no
// clock: each is told what happened, and answers with what to do next.
//
// Limitations: segments are always 256 bytes, so Omni-Path's larger MADs are not modelled. As in Linux, the response
// time that a peer advertises is echoed but never used, and STOP is never sent. Nor has an inbound message a largest size:
// only the receiver's time limit bounds it, and with [Profile.RestartTimeLimit] nothing does while segments keep coming.
package rmpp
