package steps

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/hca/workload"
	"github.com/ibfab/ibfab/mad/cm"
	"github.com/ibfab/ibfab/mad/sa"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

var connectTime = &Metric{Name: "connect_time", Unit: unit.Time, Help: "From the step's start until its last connection is made."}

// routePatience is that of a program which gives rdma_resolve_route 2 s, as most do.
var routePatience = sa.Within(2 * sim.Second)

var errNoPath = errors.New("the subnet has no path between them in the step's partition")

func init() {
	counter := func(name, help string, read func(cm.Counters) uint64) {
		RegisterNodeMetric(NodeMetric{Metric: Metric{Name: name, Unit: unit.Count, Help: help}, Node: func(r *Run, node *topo.Node) int64 {
			if adapter := r.Bed.HCA(node.Index()); adapter != nil {
				return int64(read(adapter.CMCounters()))
			}
			return 0
		}})
	}
	counter("cm_timeouts", "Times that the connection manager has waited in vain for an answer.", func(c cm.Counters) uint64 { return c.Timeouts })
	counter("cm_duplicates", "Messages that the connection manager has got again.", func(c cm.Counters) uint64 { return c.Duplicates })
	counter("cm_malformed", "MADs that the connection manager has dropped as malformed.", func(c cm.Counters) uint64 { return c.Malformed })
}

func (v *verbsKeys) connectKey() spec.Key {
	return spec.NewKey("connect", &v.lane.byCM, spec.Word("way to connect", map[string]bool{"instant": false, "cm": true}),
		"With `cm`, the QPs are [connected and disconnected on the wire](connections.md).").Default("instant")
}

// connector is a source's use of the SA and the connection manager. It runs on the source's node.
type connector struct {
	part     *Part
	keys     *verbsKeys
	from     topo.Endpoint
	lid      wire.LID
	pkey     wire.PKey
	sa       *sa.Client // Nil where there is no SA to ask.
	patience sa.Patience
	// These are [sim.Never] until the source has made its connections, and until it has sent all.
	connected, done sim.Time
}

// newConnector returns that of a source. If it cannot ask the SA, the step has failed.
func (v *verbsKeys) newConnector(t *Task, from topo.Endpoint, part *Part) (_ *connector, ok bool) {
	c := &connector{part: part, keys: v, from: from, lid: t.Bed.LID(from), pkey: v.lane.keyAt(t, from), connected: sim.Never, done: sim.Never}
	v.connectors = append(v.connectors, c)
	// With no bring-up, a step may have started a subnet manager.
	if _, knowsSA := t.Bed.SAPort(from).Address(); t.Setup.BringUp.Manages || t.Setup.BringUp.Name == noBringUp && knowsSA {
		var err error
		if c.sa, err = sa.NewClient(t.Bed.SAPort(from)); err != nil {
			t.Fail("%v", err)
			return nil, false
		}
		t.ClaimAgent(from, c.sa.Agent())
		c.patience = sa.Patience{Timeout: t.staggered(routePatience.Timeout), Retries: routePatience.Retries}
	}
	return c, true
}

func (c *connector) sourceLID(route hca.Route) wire.LID { return c.lid | wire.LID(route.PathBits) }

func (c *connector) ClaimConnection(id wire.CommID, route hca.Route) {
	c.part.task.ClaimConnection(c.lid, id)
	c.part.task.ClaimConnection(c.sourceLID(route), id)
}

func (c *connector) FindPath(peer *workload.End, route hca.Route, found func(attr.PathRecord, error)) {
	use := func(path attr.PathRecord, err error) {
		lane, m := &c.keys.lane, &c.keys.message
		path.SL, path.MTU = *cmp.Or(lane.sl, &path.SL), cmp.Or(lane.mtu, path.MTU)
		if err == nil && m.Transport == wire.UD && int(m.Size) > path.MTU.Bytes() {
			err = fmt.Errorf("a datagram of %d bytes does not fit the path, whose MTU is %d", m.Size, path.MTU.Bytes())
		}
		switch {
		case errors.Is(err, sa.ErrCancelled): // The host has crashed, or the source has given up.
		case errors.Is(err, sa.ErrRefused):
			found(path, errNoPath)
		default:
			c.part.noteLevel(c.from, peer.Endpoint(), path.SL)
			found(path, err)
		}
	}
	if c.sa == nil {
		use(c.plannedRecord(peer.Endpoint(), route))
	} else if err := askForPath(c.sa, c.sourceLID(route), route.DLID, c.pkey, c.patience, use); err != nil {
		use(attr.PathRecord{}, err)
	}
}

// plannedRecord gives what an SA would answer. It looks at other nodes, which is allowed because a source that waits for
// no answers finds all its paths at the step's start.
func (c *connector) plannedRecord(to topo.Endpoint, route hca.Route) (attr.PathRecord, error) {
	t := c.part.task
	record, found := t.Bed.PathRecord(c.from, to)
	if t.Bed.Plan() != nil {
		var planned workload.Path
		planned, found = c.keys.lane.plannedPath(t, portPair{c.from, to})
		record.SL = planned.SL
	}
	if record.SLID, record.DLID, record.PKey = c.sourceLID(route), route.DLID, c.pkey; !found {
		return record, errNoPath
	}
	return record, nil
}

func (c *connector) Connected() {
	c.connected = c.part.node.Now()
	c.stopAsking()
}

func (c *connector) Failed(peer *workload.End, err error) {
	c.stopAsking()
	status := Failed
	if errors.Is(err, workload.ErrNoAnswer) || errors.Is(err, sa.ErrNoAnswer) {
		status = TimedOut
	}
	verbsPart{c.part}.abort(status, fmt.Sprintf("%v could not connect to %v: %v", c.part.task.Setup.Topology.Node(c.from.Node), peer.HCA.Node().Spec(), err))
}

func (c *connector) Disconnecting() { c.done = c.part.node.Now() }

func (c *connector) stopAsking() {
	if c.sa != nil {
		c.sa.Close()
	}
}

// reportConnecting sets connect_time. It returns when the first source began to send and when the last had sent all,
// so that rates can leave out the time for connecting and disconnecting.
func (v *verbsKeys) reportConnecting(t *Task) (began, ended sim.Time) {
	end := t.Started().Add(t.Elapsed())
	if !v.lane.byCM {
		return t.Started(), end
	}
	began, ended = end, t.Started()
	last := t.Started()
	for _, c := range v.connectors {
		began, last = min(began, c.connected), max(last, c.connected)
		if c.connected != sim.Never {
			ended = max(ended, min(c.done, end))
		}
	}
	if last == sim.Never || v.connectors == nil {
		t.Unset(connectTime)
	} else {
		t.Set(connectTime, int64(last.Sub(t.Started())))
	}
	return began, ended
}
