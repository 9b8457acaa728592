package fabric_test

import (
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
	ibswitch "github.com/ibfab/ibfab/switch"
)

// rig is an active fabric of real switches, whose end nodes send what they are told and take all that comes.
type rig struct {
	*fabric.Fabric
	t     require.TestingT
	plan  *route.Plan
	hosts map[string]*host
}

type host struct {
	rig      *rig
	node     *fabric.Node
	port     *fabric.Port
	arrivals []arrival
	left     int
	holdFor  sim.Duration // How long a packet keeps its room in the buffer.
}

type arrival struct {
	at  sim.Time
	psn wire.PSN
	vl  wire.VL
}

const (
	overhead   = 26 // Of a packet in the middle of a message.
	fullPacket = wire.MaxPayload + overhead
	edrByte    = 80 * sim.Picosecond // At 100 Gb/s.
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t require.TestingT, topology *topo.Topology, config fabric.Config) *rig {
	f, err := fabric.New(topology, config)
	require.NoError(t, err)
	r := &rig{Fabric: f, t: t, plan: must(route.New(topology, route.Options{})), hosts: map[string]*host{}}
	for spec := range topology.Nodes() {
		node := f.Node(spec.Index())
		for end := range spec.EndPorts() {
			node.Port(end.Port).SetLID(r.plan.LID(end), 0)
		}
		if spec.Type() == wire.Switch {
			ibswitch.New(node, ibswitch.Config{}).SetForwarding(r.plan.ForwardingTable(spec.Index()))
			continue
		}
		h := &host{rig: r, node: node, port: node.Port(1)}
		node.Attach(fabric.Hooks{Packets: h})
		r.hosts[spec.ID()] = h
	}
	f.Activate()
	return r
}

func link(a string, aPort wire.PortNum, b string, bPort wire.PortNum, rate string) topo.Link {
	return topo.Link{A: a, PortA: aPort, B: b, PortB: bPort, Rate: must(wire.ParseLinkRate(rate))}
}

// pair returns two hosts on one cable.
func pair(t require.TestingT, rate string, config fabric.Config) (r *rig, a, b *host) {
	r = newRig(t, must(topo.Cables(nil, []topo.Link{link("a", 1, "b", 1, rate)})), config)
	return r, r.hosts["a"], r.hosts["b"]
}

// star returns two hosts on ports 1 and 2 of a switch.
func star(t require.TestingT, rateA, rateB string) (r *rig, a, b *host) {
	links := []topo.Link{link("a", 1, "s", 1, rateA), link("b", 1, "s", 2, rateB)}
	r = newRig(t, must(topo.Cables([]string{"s"}, links)), fabric.Config{Threads: 1})
	return r, r.hosts["a"], r.hosts["b"]
}

func (h *host) Leave(*fabric.Port, *fabric.Packet, sim.Time) { h.left++ }

func (h *host) Arrive(in *fabric.Port, packet *fabric.Packet) {
	now := h.node.Sim().Now()
	h.arrivals = append(h.arrivals, arrival{now, packet.BTH.PSN, packet.LRH.VL})
	in.Consume(packet, now.Add(h.holdFor))
}

// send queues packets numbered from 0, each of which edits may change first.
func (h *host) send(to *host, count, payload int, edits ...func(*fabric.Packet)) {
	for psn := range wire.PSN(count) {
		packet := h.node.NewPacket()
		packet.LRH = wire.LRH{DLID: to.port.LID(), SLID: h.port.LID()}
		packet.BTH = wire.BTH{Opcode: wire.RC.Opcode(wire.SendMiddle), PKey: wire.DefaultPKey, DestQP: 7, PSN: psn}
		packet.SetLen(payload)
		for _, edit := range edits {
			edit(packet)
		}
		h.port.Send(packet, 0)
	}
}

func onSL(sl wire.SL) func(*fabric.Packet) { return func(p *fabric.Packet) { p.LRH.SL = sl } }

func onVL15(p *fabric.Packet) { p.LRH.VL = wire.VL15 }

func (h *host) psns() (psns []wire.PSN) {
	for _, a := range h.arrivals {
		psns = append(psns, a.psn)
	}
	return psns
}

func (h *host) lastArrival() sim.Duration { return h.arrivals[len(h.arrivals)-1].at.Sub(0) }

// switchPort returns the far end of the host's cable.
func (h *host) switchPort() *fabric.Port {
	end, _ := h.port.Peer()
	return h.rig.Port(end)
}

// finish runs the rig dry, and checks that credits and packets add up.
func (r *rig) finish() {
	r.Engine().Run(sim.Never)
	r.Check()
}

// record keeps the events that a matcher selects, as text.
func (r *rig) record(matcher fabric.Matcher) *[]string {
	var lines []string
	r.Observe(matcher, func(e *fabric.Event) { lines = append(lines, e.At.String()+" "+r.Describe(e)) })
	return &lines
}

func (r *rig) drops(reason fabric.DropReason) *[]string {
	return r.record(fabric.On(fabric.Drop).Where(fabric.ReasonField, uint64(reason)))
}

func (r *rig) start(name string, spec fabric.PacketFault) *fabric.Fault {
	if spec.Rate == 0 {
		spec.Rate = sim.Certain
	}
	fault, err := r.AddFault(name, spec)
	require.NoError(r.t, err)
	fault.Start()
	return fault
}
