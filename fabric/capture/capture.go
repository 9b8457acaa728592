// Package capture writes the packets of a fabric to a pcapng file that Wireshark and tshark dissect.
//
// A packet is written once, with the time and port at which it was sent, and a comment if a fault harmed it or a node
// dropped it. Times count from power-on. The copy that a fault makes is a packet of its own. Those that
// switches make of a multicast packet are not, unless every hop is written: their fates are comments on the one packet.
//
// Limitations: times are cut to nanoseconds, and flow-control packets are not written. A packet is held back until its fate is
// known, but not behind more than 32,768 others: if it is dropped later still, it is written again with the comment.
package capture

import (
	"fmt"
	"io"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/internal/inorder"
	"github.com/ibfab/ibfab/sim"
)

const mostHeld = 1 << 15

// Options say what to capture. The zero value is each packet once.
type Options struct {
	// EveryHop writes a packet again at each switch that it leaves.
	EveryHop bool
	// Match limits the capture to the packets of the events that it selects. A packet is written where the first of them happens.
	Match fabric.Matcher
}

// Capture is a file being written.
type Capture struct {
	file     file
	everyHop bool
	held     *inorder.Queue[packetKey, record]
	// underWay has the packets that were written before their end.
	underWay map[packetKey]bool
	// moreCopies has, for each multicast packet, how many of its copies are under way beyond the first.
	moreCopies map[packetKey]int
	stops      []func()
}

type packetKey struct {
	id     fabric.PacketID
	branch fabric.Branch
	isCopy bool
}

func (c *Capture) keyOf(p *fabric.Packet) packetKey {
	key := packetKey{id: p.ID(), isCopy: p.IsCopy()}
	if c.everyHop {
		key.branch = p.Branch()
	}
	return key
}

type record struct {
	key        packetKey
	at         sim.Time
	port       topo.Endpoint
	frame      []byte
	comments   []string
	altered    bool // A fault has changed the packet since frame was taken.
	replicated bool // A switch has made copies, so frame no longer follows what faults do to them.
	ended      bool
}

// New starts to capture. Only the director may call it and [Capture.Close].
func New(w io.Writer, f *fabric.Fabric, options Options) *Capture {
	c := &Capture{file: file{out: w, topology: f.Topology()}, everyHop: options.EveryHop, underWay: make(map[packetKey]bool)}
	c.moreCopies = make(map[packetKey]int)
	c.held = inorder.New[packetKey](mostHeld, c.write)
	ofPackets := options.Match.Where(fabric.EventField,
		uint64(fabric.Tx), uint64(fabric.Forward), uint64(fabric.Rx), uint64(fabric.Drop), uint64(fabric.FaultAct))
	c.stops = []func(){
		f.Observe(ofPackets, c.begin),
		f.Observe(fabric.On(fabric.FaultAct), c.noteHarm),
		f.Observe(fabric.On(fabric.Replicate), c.noteCopies),
		f.Observe(fabric.On(fabric.Rx, fabric.Drop), c.end),
	}
	return c
}

// Close writes the packets that are still under way, and returns the first error in writing. It does not close the writer.
// However a run has ended, the file is whole afterwards.
func (c *Capture) Close() error {
	for _, stop := range c.stops {
		stop()
	}
	c.held.Flush()
	return c.file.flush()
}

func (c *Capture) begin(e *fabric.Event) {
	key := c.keyOf(e.Packet)
	if c.everyHop && e.Kind == fabric.Forward {
		c.finish(key, e.Packet)
	}
	if c.held.Find(key) == nil && !c.underWay[key] {
		c.held.Begin(key, c.newRecord(e))
	}
}

func (c *Capture) newRecord(e *fabric.Event) record {
	r := record{key: c.keyOf(e.Packet), at: e.At, port: topo.Endpoint{Node: e.Node, Port: e.Port}, frame: newFrame(e.Packet)}
	if r.key.isCopy {
		r.comments = []string{"a copy made by a fault"}
	}
	return r
}

var harmWords = map[fabric.Harm]string{
	fabric.Corrupt: "corrupted", fabric.Duplicate: "duplicated", fabric.Delay: "delayed", fabric.Rewrite: "rewritten",
}

func (c *Capture) noteHarm(e *fabric.Event) {
	harm := e.Fault.Harm()
	if r := c.held.Find(c.keyOf(e.Packet)); r != nil && harm != fabric.Lose {
		r.comments = append(r.comments, fmt.Sprintf("%s at %s by fault %s", harmWords[harm], c.place(e), e.Fault.Name()))
		r.altered = r.altered || harm == fabric.Corrupt || harm == fabric.Rewrite
	}
}

// noteCopies keeps the record of a multicast packet open until its last copy has ended.
// If every hop is written, it ends that record instead, since each copy will get its own.
func (c *Capture) noteCopies(e *fabric.Event) {
	key := c.keyOf(e.Packet)
	if c.everyHop {
		c.finish(key, e.Packet)
		return
	}
	if e.Copies > 1 {
		c.moreCopies[key] += e.Copies - 1
	}
	if r := c.held.Find(key); r != nil && !r.replicated {
		r.takeAlterations(e.Packet)
		r.replicated = true
	}
}

// takeAlterations gives the record the bytes of a packet, if a fault has changed them before any switch made copies.
func (r *record) takeAlterations(p *fabric.Packet) {
	if r.altered && !r.replicated {
		r.frame = newFrame(p)
	}
}

func (c *Capture) end(e *fabric.Event) {
	key := c.keyOf(e.Packet)
	if e.Kind == fabric.Drop {
		comment := fmt.Sprintf("dropped at %s: %v", c.place(e), e.Reason)
		if e.Reason == fabric.ByFault {
			comment += " " + e.Fault.Name()
		}
		if r := c.held.Find(key); r != nil {
			r.comments = append(r.comments, comment)
		} else if c.underWay[key] {
			again := c.newRecord(e)
			again.comments, again.ended = append(again.comments, comment, "an earlier frame shows it being sent"), true
			c.held.Add(again)
		}
	}
	switch c.moreCopies[key] {
	case 0:
		c.finish(key, e.Packet)
	case 1:
		delete(c.moreCopies, key)
	default:
		c.moreCopies[key]--
	}
}

// finish lets the record of a packet go, with its bytes as faults have left them.
func (c *Capture) finish(key packetKey, p *fabric.Packet) {
	if r := c.held.Find(key); r != nil {
		r.ended = true
		r.takeAlterations(p)
		c.held.Finish(key)
	}
	delete(c.underWay, key)
}

func (c *Capture) write(r *record) {
	if !r.ended {
		c.underWay[r.key] = true
	}
	c.file.write(r)
}

func (c *Capture) place(e *fabric.Event) string {
	return c.file.portName(topo.Endpoint{Node: e.Node, Port: e.Port})
}
