package cm_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/mad/cm"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func newQP(context *hca.Context) *hca.QP {
	cq := must(context.CreateCQ(8))
	return must(must(context.AllocPD()).CreateQP(hca.QPConfig{
		Transport: wire.RC, SendCQ: cq, RecvCQ: cq, Capacity: hca.Capacity{Sends: 4, Receives: 4},
	}))
}

// A client connects to a server. The RTU is lost, so it is the client's first packet that establishes the server's end.
func Example() {
	const service = wire.ServiceID(4711)
	bed := must(testbed.New(must(topo.Star("client", "server")), testbed.Options{}))
	check(bed.BringUp())
	near, far := must(bed.Topology().SelectPort("client")), must(bed.Topology().SelectPort("server"))
	lostRTU := fabric.Matcher{}.Where(fabric.MADAttrField, uint64(wire.AttrRTU))
	must(bed.Fabric().AddFault("loss", fabric.PacketFault{Harm: fabric.Lose, Match: lostRTU, Rate: sim.Certain})).Start()

	server := bed.HCA(far.Node).Open()
	serverQP := newQP(server)
	must(must(bed.HCA(far.Node).CM()).Listen(service, func(e cm.Event) {
		fmt.Println("server:", e.Kind)
		attributes := hca.Attributes{}.Agreed(e.Conn.Terms())
		switch e.Kind {
		case cm.Requested:
			fmt.Printf("server: the client says %q\n", bytes.TrimRight(e.Private, "\x00"))
			check(serverQP.Modify(hca.Init, attributes))
			check(serverQP.PostRecv(hca.RecvRequest{}))
			check(serverQP.Modify(hca.ReadyToReceive, attributes))
			server.OnEvent(func(happened hca.Event) {
				if happened.Kind == hca.QPEstablished {
					e.Conn.Establish()
				}
			})
			check(e.Conn.Accept(cm.Offer{QP: serverQP.Number(), StartingPSN: 1000}, nil))
		case cm.Established:
			check(serverQP.Modify(hca.ReadyToSend, attributes))
		case cm.DisconnectRequested:
			check(e.Conn.Disconnect(nil))
			e.Conn.Close()
		}
	}))

	clientQP := newQP(bed.HCA(near.Node).Open())
	conn := must(bed.HCA(near.Node).CM()).NewConn(func(e cm.Event) {
		fmt.Println("client:", e.Kind)
		if e.Kind == cm.Accepted {
			check(clientQP.Connect(hca.Attributes{}.Agreed(e.Conn.Terms())))
			check(e.Conn.Confirm(nil))
			check(clientQP.PostSend(hca.SendRequest{Opcode: hca.Send}))
		}
	})
	path, _ := bed.PathRecord(near, far)
	check(conn.Connect(cm.Request{
		Service: service, Path: path, Transport: wire.RC, Offer: cm.Offer{QP: clientQP.Number()}, Retries: 7, Private: []byte("hello"),
	}))
	bed.RunFor(sim.Millisecond)
	check(conn.Disconnect(nil))
	bed.RunFor(sim.Minute)
	// Output:
	// server: requested
	// server: the client says "hello"
	// client: accepted
	// server: established
	// server: disconnect requested
	// client: disconnected
	// client: time-wait over
}
