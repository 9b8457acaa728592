package hca_test

import (
	"fmt"
	"log"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// program is one end of a ping-pong, with what a libibverbs program would hold.
type program struct {
	name    string
	lid     wire.LID
	context *hca.Context
	buffer  []byte // The first half is sent, and the second received into.
	mr      *hca.MR
	cq      *hca.CQ
	qp      *hca.QP
}

func open(bed *testbed.Testbed, name string) *program {
	port := must(bed.Topology().SelectPort(name))
	p := &program{name: name, lid: bed.LID(port), context: bed.HCA(port.Node).Open(), buffer: make([]byte, 128)}
	pd := must(p.context.AllocPD())
	p.mr = must(pd.RegisterMR(p.buffer, hca.LocalWrite))
	p.cq = must(p.context.CreateCQ(16))
	p.qp = must(pd.CreateQP(hca.QPConfig{
		Transport: wire.RC, SendCQ: p.cq, RecvCQ: p.cq, Capacity: hca.Capacity{Sends: 8, Receives: 8, Inline: 64},
	}))
	return p
}

// serve connects to a peer, and calls answer with each message.
func (p *program) serve(peer *program, answer func()) {
	check(p.qp.Connect(hca.Attributes{
		Port: 1, Route: hca.Route{DLID: peer.lid}, DestQP: peer.qp.Number(), MTU: wire.MTU4096, Timeout: 14, Retries: 7,
	}))
	receive := hca.RecvRequest{List: []hca.SGE{p.mr.SGE(64, 64)}}
	check(p.qp.PostRecv(receive))
	p.cq.Spin(func() {
		var polled [1]hca.Completion
		p.cq.Poll(polled[:])
		switch c := polled[0]; {
		case c.Status != hca.Success:
			log.Fatal(c.Status)
		case c.Opcode == hca.Receive:
			fmt.Printf("%.1f us: %s has %q\n", sim.Duration(p.context.Now()).Seconds()*1e6, p.name, p.buffer[64:][:c.Bytes])
			check(p.qp.PostRecv(receive))
			answer()
		}
	})
}

func (p *program) send(text string) {
	list := []hca.SGE{p.mr.SGE(0, uint32(copy(p.buffer, text)))}
	check(p.qp.PostSend(hca.SendRequest{Opcode: hca.Send, Flags: hca.Signaled | hca.Inline, List: list}))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// Two hosts on a switch play ping-pong over a reliable connection.
func Example() {
	bed := must(testbed.New(must(topo.Star("client", "server")), testbed.Options{}))
	check(bed.BringUp())
	client, server := open(bed, "client"), open(bed, "server")

	pings := 1
	server.serve(client, func() { server.send("pong") })
	client.serve(server, func() {
		if pings++; pings <= 2 {
			client.send("ping")
		}
	})
	client.send("ping")
	bed.RunFor(sim.Millisecond)
	fmt.Println(client.qp.Counters().BlueFlamePosts, "posts went by BlueFlame")
	// Output:
	// 1.0 us: server has "ping"
	// 2.0 us: client has "pong"
	// 2.9 us: server has "ping"
	// 3.9 us: client has "pong"
	// 2 posts went by BlueFlame
}
