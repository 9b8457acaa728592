package bridge

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

var errNoSA = errors.New(`there is no SA to answer a query, because no subnet manager is running; ` +
	`the bring-ups "sm" and "opensm" start one, and "instant" does not`)

// A program that needs an SA and finds none reports only a status or a time-out, so we add the cause. It shows in two
// ways: the program sends a query that nobody can answer, or it gives up on finding that its port knows no SM.

// noteSAQuery returns a text for the user if a message is the file's first request to the SA, and there is none.
func (f *file) noteSAQuery(message []byte) []byte {
	if header := headerOf(message); header.Class() != wire.ClassSA || header.IsResponse() || f.askedSA {
		return nil
	}
	f.askedSA = true
	return f.conn.server.explainMissingSA()
}

// noteRead records whether a process has just seen an active port that knows no SM, as only "instant" leaves one.
func (c *conn) noteRead(name, text string) {
	if dir, file := path.Split(name); file == "sm_lid" && text == "0x0\n" {
		state, _ := c.adapter.read(dir + "state")
		c.client.sawNoSM = c.client.sawNoSM || strings.Contains(state, stateNames[wire.PortActive])
	}
}

// explainFailure returns a text for the user if a process that is failing seems to have looked for the SA.
// Every tool reads its port's sm_lid, but one that has sent a MAD since did not depend on it.
func (c *conn) explainFailure() []byte {
	if !c.client.sawNoSM || c.client.hasWritten {
		return nil
	}
	return c.server.explainMissingSA()
}

func (s *Server) explainMissingSA() []byte {
	if s.hasSA() {
		return nil
	}
	if s.options.Name != "" { // A private server shares its standard error with the program, which is told anyway.
		s.warnOnce(&s.warnedOfSA, errNoSA)
	}
	return fmt.Appendf(nil, "ibfab: %v\n", errNoSA)
}

// hasSA reports whether a subnet manager runs, or a program has registered for the SA's requests without being one.
func (s *Server) hasSA() bool {
	for _, c := range s.descriptors {
		if f, ok := c.device.(*file); ok && f.servesSA {
			return true
		}
	}
	for node := range s.fabric.Topology().Nodes() {
		for end := range node.EndPorts() {
			if s.fabric.Node(end.Node).Powered() && attr.PortInfoOf(s.nodes.SMA(end.Node), end.Port).Capabilities&attr.CapIsSM != 0 {
				return true
			}
		}
	}
	return false
}
