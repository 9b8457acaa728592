package testbed_test

import (
	"fmt"
	"log"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// A client asks a server in a vendor class. The first request is lost, and the MAD layer sends it again.
func Example() {
	const class = wire.Class(0x09)
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}

	topology, err := topo.Star("client", "server")
	check(err)
	bed, err := testbed.New(topology, testbed.Options{})
	check(err)
	check(bed.BringUp())
	hosts := topology.OfType(wire.CA)
	clientPort, serverPort := bed.EndPort(hosts[0].Index()), bed.EndPort(hosts[1].Index())

	loss, err := bed.Fabric().AddFault("loss", fabric.PacketFault{
		Harm: fabric.Lose, Match: fabric.Matcher{}.Where(fabric.MADMethodField, uint64(wire.MethodGet)), Times: 1, Rate: sim.Certain,
	})
	check(err)
	loss.Start()

	var server *mad.Agent
	server, err = bed.MAD(serverPort).Register(mad.Registration{
		QP:      wire.QP1,
		Service: &mad.Service{Class: class, Version: 1, Methods: []wire.Method{wire.MethodGet}},
		Receive: func(request mad.Received) {
			response := *request.MAD
			response.SetMethod(wire.MethodGetResp)
			_, err := server.Send(&response, mad.SendOptions{To: request.From})
			check(err)
		},
	})
	check(err)

	_, err = bed.MAD(clientPort).Snoop(mad.SnoopRegistration{
		QP: wire.QP1, Points: mad.SendCompletions,
		Send: func(mad.Snooped) {
			fmt.Printf("a request has left after %.0f s\n", bed.Engine().Now().Sub(0).Seconds())
		},
	})
	check(err)
	client, err := bed.MAD(clientPort).Register(mad.Registration{
		QP:      wire.QP1,
		Receive: func(mad.Received) { fmt.Println("the response has come") },
	})
	check(err)
	request := wire.NewMAD(wire.MADHeader{Class: class, Method: wire.MethodGet, TID: client.TID(1)})
	_, err = client.Send(&request, mad.SendOptions{
		To: mad.Address{LID: bed.LID(serverPort), QP: wire.QP1}, Timeout: 2 * sim.Second, Retries: 3,
	})
	check(err)

	bed.RunFor(sim.Minute)
	// Output:
	// a request has left after 0 s
	// a request has left after 2 s
	// the response has come
}
