package device_test

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/device"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/hca/internal/pcie"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/sma"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// These tests stand for a real program's provider. They use none of ibfab's driver: each process is one flat slice at
// an arbitrary address, with its rings, its doorbell records and its data in it, and they write the bytes themselves.

// A process's memory, by offset.
const (
	slots, sendStride, recvStride, cqSlots = 8, 128, 32, 64

	sendAt     = 0
	recvAt     = sendAt + slots*sendStride
	recvRecord = recvAt + slots*recvStride
	cqRecord   = recvRecord + 8
	cqAt       = cqRecord + 8
	dataAt     = cqAt + cqSlots*mlx4.CQESize
	dataSize   = 2048

	base = 0x7f12_3456_7000
	// key is that of a device's first region.
	key  = 0x200
	uar  = 3
	pd   = 7
	qkey = 0x11
)

var be = binary.BigEndian

type process struct {
	memory mlx4.Bytes
	node   *fabric.Node
	core   *device.Core
	device *device.Device
	queues device.Queues
	cq     *device.CQ
	qp     *device.QP
	events []device.EventKind
}

func (p *process) Interrupt(e device.Event, _ sim.Time)                     { p.events = append(p.events, e.Kind) }
func (p *process) OpenManagement(wire.PortNum, wire.QPN)                    {}
func (p *process) Violation(wire.PortNum, *wire.Headers, fabric.DropReason) {}
func (p *process) BeforeWork(fabric.Stage, sim.Upcoming, *prefetch.List)    {}
func (p *process) GIDs() device.GIDTable                                    { return sma.New(p.node, nil) }

type rig struct {
	bed  *testbed.Testbed
	a, b *process
}

// newRig connects two processes on two hosts. Each registers its memory from an offset on.
func newRig(t *testing.T, transport wire.Transport, registeredFrom uint64) *rig {
	t.Helper()
	topology, err := topo.Star("a", "b")
	require.NoError(t, err)
	bed, err := testbed.New(topology, testbed.Options{})
	require.NoError(t, err)
	require.NoError(t, bed.BringUp())
	hosts := topology.OfType(wire.CA)
	r := &rig{bed, newProcess(bed.HCA(hosts[0].Index()).Node(), transport, registeredFrom), newProcess(bed.HCA(hosts[1].Index()).Node(), transport, registeredFrom)}
	r.a.connect(r.b)
	r.b.connect(r.a)
	return r
}

const allAccess = device.LocalWrite | device.RemoteWrite | device.RemoteRead | device.RemoteAtomic

func newProcess(node *fabric.Node, transport wire.Transport, registeredFrom uint64) *process {
	p := &process{memory: mlx4.Bytes{Address: base, Data: make([]byte, dataAt+dataSize)}, node: node}
	for slot := range slots {
		p.memory.Data[sendAt+slot*sendStride] = 0x80
	}
	for i := cqAt; i < dataAt; i++ {
		p.memory.Data[i] = 0xcc
	}
	d := device.New(node, device.Config{
		Bus:            pcie.Config{Generation: 3, Lanes: 8, MaxPayload: 256, Reads: 4, ReadLatency: 300 * sim.Nanosecond, WriteLatency: 100 * sim.Nanosecond},
		ReceiveLatency: 200 * sim.Nanosecond, SendBuffer: 4096,
	}, p)
	node.Attach(fabric.Hooks{Packets: d})
	d.Register(&device.Region{PD: pd, Access: allAccess, Address: base + registeredFrom, Length: dataAt + dataSize - registeredFrom, Memory: &p.memory})
	ring := func(at, record uint64, slots mlx4.Index, stride uint32) mlx4.Ring {
		return mlx4.Ring{Memory: &p.memory, Address: base + at, Record: base + record, Slots: slots, Stride: stride}
	}
	land := node.Sim().NewAction(fabric.HostWork, func(e sim.Event) { p.cq.Land(e.At()) })
	p.cq = d.CreateCQ(ring(cqAt, cqRecord, cqSlots, mlx4.CQESize), uar, func(at sim.Time) { node.Sim().Schedule(at, land, 0, 0) })
	p.queues = device.Queues{
		Transport: transport, PD: pd, UAR: uar, SendCQ: p.cq, RecvCQ: p.cq,
		Send: ring(sendAt, 0, slots, sendStride), Recv: ring(recvAt, recvRecord, slots, recvStride),
	}
	p.device, p.qp, p.core = d, d.CreateQP(p.queues), d.NewCore()
	return p
}

// shareReceives gives b a second QP in place of its first, for which its receive ring is an SRQ's with a limit.
func (r *rig) shareReceives() {
	queues := r.b.queues
	queues.SRQ, queues.Recv = r.b.device.CreateSRQ(queues.Recv), mlx4.Ring{}
	queues.SRQ.SetLimit(slots)
	r.b.qp = r.b.device.CreateQP(queues)
	r.a.connect(r.b)
	r.b.connect(r.a)
}

func (p *process) connect(peer *process) {
	p.qp.SetPath(device.Path{
		Address: mad.Address{Port: 1, LID: peer.node.Port(1).LID(), QP: peer.qp.Number()}, QKey: qkey, MTU: wire.MTU256, Access: allAccess,
		Timeout: 4, Retries: 1, RNRRetries: 1, RNRTimer: 1, MaxReads: device.MaxReads,
	})
	p.qp.StartAt(0)
	p.qp.SetState(device.ReadyToSend)
}

func (p *process) store(address mlx4.BAR, data []byte) {
	p.core.Store(address, data, p.node.Sim().Now())
}

func (p *process) ringDoorbell() {
	word := mlx4.Doorbell(p.qp.Number())
	p.store(mlx4.UAR(uar).Doorbell(mlx4.SendDoorbell), word[:])
}

// completions returns the entries of the CQ's first lap that are in memory.
func (p *process) completions() (entries []mlx4.CQE) {
	for at := cqAt; at < dataAt && p.memory.Data[at+mlx4.CQESize-1]&0x80 == 0; at += mlx4.CQESize {
		var entry mlx4.CQE
		entry.Decode((*[mlx4.CQESize]byte)(p.memory.Data[at:]))
		entries = append(entries, entry)
	}
	return entries
}

func (r *rig) run() {
	r.bed.Engine().Run(sim.Never)
	r.bed.Fabric().Check()
}

// words returns the bytes of big-endian words.
func words(list ...uint32) (bytes []byte) {
	for _, word := range list {
		bytes = be.AppendUint32(bytes, word)
	}
	return bytes
}

// wqe returns a signalled WQE of the first lap, whose size is that of its segments.
func wqe(opcode mlx4.Opcode, segments ...[]byte) []byte {
	bytes := words(uint32(opcode), 0, uint32(mlx4.Signaled), 0)
	for _, segment := range segments {
		bytes = append(bytes, segment...)
	}
	bytes[7] = byte(len(bytes) / mlx4.Unit)
	return bytes
}

// data returns a data segment, and remote a remote-address segment, for an offset in a process's data.
func data(offset uint64, length uint32) []byte {
	return be.AppendUint64(words(length, key), base+dataAt+offset)
}

func remote(offset uint64) []byte {
	return append(be.AppendUint64(nil, base+dataAt+offset), words(key, 0)...)
}

// datagram returns the segment that addresses the first QP behind a LID.
func datagram(lid wire.LID) []byte {
	return words(1<<24|pd, uint32(lid), 0, 0, 0, 0, 0, 0, uint32(device.FirstQP), qkey, 0, 0)
}

// group is a multicast GID, and groupDatagram the segment that addresses it.
var group = wire.GID{0: 0xff, 15: 1}

func groupDatagram() []byte {
	return words(1<<24|pd, 0x80<<16|uint32(wire.FirstMulticastLID), 0, 0, 0xff<<24, 0, 0, 1, uint32(wire.MulticastQP), qkey, 0, 0)
}

// globalDatagram returns the segment that addresses a QP behind a LID with a GRH, at the GID that every port answers to.
func globalDatagram(lid wire.LID, qp wire.QPN) []byte {
	return words(1<<24|pd, 0x80<<16|uint32(lid), 0, 0, 0xfe80<<16, 0, 0x02<<24, 2, uint32(qp), qkey, 0, 0)
}

// postReceive makes a list the first receive request.
func (p *process) postReceive(list []byte) {
	copy(p.memory.Data[recvAt:], append(list, words(0, 0x100, 0, 0)...)[:recvStride])
	be.PutUint32(p.memory.Data[recvRecord:], 1)
}
