package steps

import (
	"cmp"
	"iter"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/workload"
)

// portPair is the source and the destination of some traffic.
type portPair struct {
	from, to topo.Endpoint
}

// pathFinder gives the SL and the MTU to use between two ports.
type pathFinder func(portPair) workload.Path

// pathRecords gives the SL and the MTU of the path record for two ports, if there is one.
type pathRecords func(portPair) (path workload.Path, found bool)

// withPaths calls start once it is known which SL and MTU each pair uses: those that the step names, or else those of
// the pair's path record, as a program would find them with rdma_cm. Where there is no record, they are SL 0 and the MTU
// of the source's port.
//
// Under OpenSM that takes queries, and the step's clock starts after them. Otherwise start is called at once.
func (l *Lane) withPaths(t *Task, pairs iter.Seq[portPair], start func(pathFinder)) {
	use := func(records pathRecords) {
		start(func(pair portPair) workload.Path {
			var path workload.Path
			var found bool
			if !l.namesPath() {
				path, found = records(pair)
			}
			if !found {
				path = workload.Path{MTU: t.Bed.ActiveMTU(pair.from)}
			}
			return workload.Path{SL: *cmp.Or(l.sl, &path.SL), MTU: cmp.Or(l.mtu, path.MTU)}
		})
	}
	switch {
	case l.byCM: // The records come later. Only the size of datagrams must be settled now.
		use(func(pair portPair) (workload.Path, bool) {
			record, found := t.Bed.PathRecord(pair.from, pair.to)
			return workload.Path{MTU: record.MTU}, found
		})
	case t.Setup.BringUp.Name == realManager && !l.namesPath():
		l.askForPaths(t, pairs, use)
	default:
		use(func(pair portPair) (workload.Path, bool) { return l.plannedPath(t, pair) })
	}
}

// namesPath reports whether the step leaves nothing to a path record. Most steps that send MADs have no MTU to choose.
func (l *Lane) namesPath() bool { return l.smp || l.sl != nil && (l.mtu != 0 || !l.needsMTU) }

// keyAt returns the P_Key that the step sends with from a port, or 0 if the port lacks it.
func (l *Lane) keyAt(t *Task, from topo.Endpoint) wire.PKey {
	table := t.Bed.Fabric().Port(from).PKeys()
	if index, ok := l.slotIn(table); ok && int(index) < len(table) {
		return table[index]
	}
	return 0
}

// plannedPath gives what the built-in SA would answer, without a query. With instant bring-up it stands in for that SA.
func (l *Lane) plannedPath(t *Task, pair portPair) (path workload.Path, found bool) {
	plan := t.Bed.Plan()
	if manager := managerOf(t.Run); manager.Manager != nil {
		plan = manager.Plan()
	}
	record, found := t.Bed.PlannedPath(plan, pair.from, pair.to, l.keyAt(t, pair.from))
	return workload.Path{SL: record.SL, MTU: record.MTU}, found
}
