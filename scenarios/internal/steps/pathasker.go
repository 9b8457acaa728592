package steps

import (
	"errors"
	"fmt"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/hca/workload"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

var (
	errNoPath       = errors.New("the subnet has no path between them in the step's partition")
	errQueryDropped = errors.New("the path query was given up")
)

// pathAsker asks the SA for path records from one port, one at a time. It runs on that port's node.
type pathAsker struct {
	task    *Task
	from    topo.Endpoint
	agent   *mad.Agent
	timeout sim.Duration
	retries int
	asked   uint32
	record  attr.PathRecord // The answer to the latest query; without one, it has no valid MTU.
}

func newPathAsker(t *Task, from topo.Endpoint, timeout sim.Duration, retries int) (*pathAsker, error) {
	a := &pathAsker{task: t, from: from, timeout: timeout, retries: retries}
	var err error
	if a.agent, err = t.Bed.MAD(from).Register(mad.Registration{QP: wire.QP1, Receive: a.receive}); err != nil {
		return nil, err
	}
	return a, nil
}

// ask sends a query for one reversible path. Unless it returns an error, answered is called later.
func (a *pathAsker) ask(from, to wire.LID, key wire.PKey, answered func(attr.PathRecord, error)) error {
	sa, reachable := saAddress(a.task, a.from)
	if !reachable {
		return errors.New("its port knows of no SA, or lacks the default P_Key that leads there")
	}
	a.asked, a.record = a.asked+1, attr.PathRecord{}
	query := wire.NewMAD(wire.MADHeader{Class: wire.ClassSA, Method: wire.MethodGet, TID: a.agent.TID(a.asked), Attribute: wire.AttrPathRecord})
	query.SetSA(wire.SAHeader{ComponentMask: attr.PathSLID | attr.PathDLID | attr.PathPKey | attr.PathReversible | attr.PathNumbPath})
	attr.EncodeRecord(&attr.PathRecord{SLID: from, DLID: to, PathTerms: attr.PathTerms{PKey: key, Reversible: true, NumbPath: 1}}, query.SAData())
	_, err := a.agent.Send(&query, mad.SendOptions{To: sa, Timeout: a.timeout, Retries: a.retries, Done: func(result mad.Result) {
		answered(a.record, a.errorOf(result))
	}})
	return err
}

func (a *pathAsker) receive(r mad.Received) {
	if r.Request != nil && r.MAD.Status() == 0 {
		attr.DecodeRecord(&a.record, r.MAD.SAData())
	}
}

func (a *pathAsker) errorOf(result mad.Result) error {
	switch {
	case result.Status == mad.Flushed:
		return errQueryDropped
	case result.Status != mad.OK:
		return fmt.Errorf("%w from the SA", workload.ErrNoAnswer)
	case !a.record.MTU.Valid():
		return errNoPath
	}
	return nil
}
