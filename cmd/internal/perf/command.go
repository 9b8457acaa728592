package perf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/sim"
)

// Command is a command line of "ibfab perf", as it was typed.
type Command struct {
	Test, Server string // The arguments. The second is optional.
	// Given reports whether a flag, by its long name, is on the line.
	Given func(flag string) bool

	// These are perftest's.
	Size                                        Size
	Iterations, Inline, MTU                     int
	Depth, Receives, PostList, Moderation       int
	QPCount                                     int
	Seconds, Margin                             uint16
	Reads, SL, Timeout, Port                    uint8
	Connection, Atomic, Device                  string
	AllSizes, Bidirectional, NoPeak             bool
	Reversed, ConnectionManager, ReportGigabits bool

	// These are ibfab's own.
	Explain, NoBlueFlame        bool
	Switches                    int
	Link, Adapter, PCIe, Driver string
	Profile, Topology, From, To string

	warnings []error
}

func (c *Command) warn(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Errorf(format, args...))
}

// Options returns the test that the line asks for. Where perftest changes what was asked, so does this, with a warning.
func (c *Command) Options() (o Options, warnings []error, err error) {
	test, testErr := ParseTest(c.Test)
	transport, transportErr := pick("connection", c.Connection, wire.RC, wire.UC, wire.UD)
	atomic, atomicErr := pick("atomic_type", c.Atomic, "FETCH_AND_ADD", "CMP_AND_SWAP")
	if err := cmp.Or(testErr, transportErr, atomicErr, c.checkFlags(test)); err != nil {
		return o, nil, err
	}
	c.warnOfRanges()
	c.warnOfMisplaced(test, transport)
	o = Usual(test, transport, wire.MTU4096)
	o.CompareSwap = atomic == "CMP_AND_SWAP"
	if err := cmp.Or(c.setAdapter(&o.HCA), c.setFabric(&o)); err != nil {
		return o, nil, err
	}
	if err := c.fitToHosts(&o); err != nil {
		return o, nil, err
	}
	c.setNumbers(&o)
	return o, c.warnings, o.Check()
}

// warnOfRanges warns of each number that perftest would refuse. The model's own limits are wider, and [Options.Check] has them.
func (c *Command) warnOfRanges() {
	for _, flag := range []struct {
		name               string
		value, least, most int
	}{
		{"iters", c.Iterations, 5, 100_000_000},
		{"size", int(c.Size), 1, hca.MaxMessage},
		{"tx-depth", c.Depth, 1, 15000},
		{"rx-depth", c.Receives, 1, 16384},
		{"ib-port", int(c.Port), 1, math.MaxUint8},
	} {
		if c.Given(flag.name) && (flag.value < flag.least || flag.value > flag.most) {
			c.warn("real perftest would refuse --%s %d, since it takes only %d to %d", flag.name, flag.value, flag.least, flag.most)
		}
	}
}

// warnOfMisplaced warns of each flag that has no effect on the test, and for which perftest would refuse the line.
func (c *Command) warnOfMisplaced(test Test, transport wire.Transport) {
	for _, flag := range []struct {
		name      string
		misplaced bool
		reason    string
	}{
		{"qp", test.IsLatency(), "a latency test has one QP"},
		{"rx-depth", test >= WriteLatency && c.Receives > 1, "writes, reads and atomics use no receive queue"},
		{"inline_size", test.Fetches(), "reads and atomics have no inline data"},
		{"outs", !test.Fetches(), "it is for reads and atomics"},
		{"rdma_cm", transport == wire.UC, "rdma_cm has no UC"},
	} {
		if c.Given(flag.name) && flag.misplaced {
			c.warn("--%s is ignored, and real perftest would refuse it: %s", flag.name, flag.reason)
		}
	}
}

// checkFlags refuses a flag that does not go with the test or with another flag.
func (c *Command) checkFlags(test Test) error {
	switch {
	case test.IsLatency() && (c.QPCount > 1 || c.Bidirectional || c.PostList > 1 || c.NoPeak):
		return errors.New("--qp, --bidirectional, --post_list and --noPeak are for bandwidth tests; leave them out")
	case !test.IsLatency() && c.Explain:
		return errors.New("--explain follows the message of a latency test; choose one, such as write_lat")
	case c.Given("atomic_type") && test < AtomicLatency:
		return errors.New("--atomic_type is for atomic_lat and atomic_bw; leave it out")
	case c.Given("rx-depth") && c.Receives < 1, c.Given("cq-mod") && c.Moderation < 1, c.Given("duration") && c.Seconds < 1:
		return errors.New("--rx-depth, --cq-mod and --duration must be above 0")
	case c.Seconds > 0 && (c.AllSizes || c.Explain):
		return errors.New("--duration goes with neither --all nor --explain; leave one out")
	}
	return nil
}

// pick returns the one among things that prints as a flag's value, in either case.
func pick[T any](flag, value string, things ...T) (T, error) {
	names := make([]string, len(things))
	for i, thing := range things {
		if names[i] = fmt.Sprint(thing); strings.EqualFold(names[i], value) {
			return thing, nil
		}
	}
	return things[0], fmt.Errorf("--%s cannot be %q; use one of %s", flag, value, strings.Join(names, ", "))
}

// ParseAdapter reads the value of --adapter.
func ParseAdapter(name string) (hca.Model, error) { return pick("adapter", name, hca.Models()...) }

// setAdapter starts from the profile, if there is one. The other flags override it.
func (c *Command) setAdapter(config *hca.Config) (err error) {
	if c.Given("profile") {
		if *config, err = scenarios.ReadProfile(c.Profile); err != nil {
			return err
		}
	}
	if c.Given("driver") {
		if config.Driver, err = pick("driver", c.Driver, hca.User, hca.Kernel2012); err != nil {
			return err
		}
	}
	if c.Adapter != "" {
		if config.Model, err = ParseAdapter(c.Adapter); err != nil {
			return err
		}
	}
	if c.PCIe != "" {
		slot, err := hca.ParsePCIe(c.PCIe)
		profile := config.Tune
		config.Tune = func(a *hca.Adapter) {
			if profile != nil {
				profile(a)
			}
			a.PCIe = slot
		}
		return err
	}
	return nil
}

func (c *Command) setFabric(o *Options) (err error) {
	if o.Fabric.Link, err = wire.ParseLinkRate(c.Link); err != nil {
		return err
	}
	if c.Topology == "" {
		err = o.Chain(c.Switches)
	} else {
		o.Topology, err = topo.ReadFile(c.Topology)
	}
	if err != nil {
		return err
	}
	if o.Client, err = c.selectEnd(o.Topology, "from", c.From); err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	// The two hosts of a chain have no names of their own, so any name stands for the server.
	if c.Server != "" && c.Topology != "" && !c.Given("to") {
		if o.Server, err = c.selectEnd(o.Topology, "to", c.Server); err != nil {
			return fmt.Errorf("the server: %w", err)
		}
	} else if o.Server, err = c.selectEnd(o.Topology, "to", c.To); err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	if c.Reversed {
		o.Client, o.Server = o.Server, o.Client
	}
	for _, end := range []topo.Endpoint{o.Client, o.Server} {
		if node := o.Topology.Node(end.Node); node.Type() == wire.Switch {
			return fmt.Errorf("%v is a switch, which has no verbs; choose a CA", node)
		}
	}
	if c.Topology == "" {
		c.warnOfIgnored("ib-dev", "ib-port")
	}
	return nil
}

// selectEnd returns the port that a selector or a host's name stands for. Linux describes an adapter by its host's name and
// its own. So in a topology file, --ib-dev chooses among the adapters of a host, unless a flag has named one itself.
func (c *Command) selectEnd(t *topo.Topology, flag, name string) (topo.Endpoint, error) {
	end, err := t.SelectProgramPort(name)
	if c.Topology == "" {
		return end, err
	}
	host := name
	if err == nil {
		host, _, _ = strings.Cut(t.Node(end.Node).Description(), " ")
	}
	adapters, _ := t.Select(host + " *")
	exact := err == nil && (c.Given(flag) || name == c.Server)
	if err != nil && len(adapters) > 0 { // Without --ib-dev, perftest takes a host's first adapter.
		end, err = t.SelectProgramPort(adapters[0].ID())
	}
	if err != nil {
		return end, err
	}
	if !exact && c.Device != "" && len(adapters) > 1 {
		if named, err := t.SelectProgramPort(host + " " + c.Device); err == nil {
			end = named
		} else {
			c.warn("the host %q has no adapter %q; running on %v", host, c.Device, t.Node(end.Node))
		}
	}
	if c.Port != 0 {
		named := topo.Endpoint{Node: end.Node, Port: wire.PortNum(c.Port)}
		if _, cabled := t.CableAt(named); cabled {
			end = named
		} else {
			c.warn("%v has no cable at port %d; running on port %d", t.Node(end.Node), c.Port, end.Port)
		}
	}
	return end, nil
}

// Ignored lists perftest's flags that cannot change a figure here: they are about its own TCP connection, the processor's
// clock, or caches, which in the model are always warm.
var Ignored = []struct {
	Name, Short string
	TakesValue  bool
}{
	{"port", "p", true},
	{"CPU-freq", "F", false},
	{"comm_rdma_cm", "z", false},
	{"perform_warm_up", "", false},
	{"dont_xchg_versions", "", false},
	{"bind_source_ip", "", true},
	{"source_ip", "", true}, // The name of bind_source_ip in older versions.
	{"wait_destroy", "", true},
	{"use_hugepages", "", false},
	{"mr_per_qp", "", false},
	{"use_old_post_send", "", false},
}

func (c *Command) warnOfIgnored(flags ...string) {
	for _, flag := range flags {
		if c.Given(flag) {
			c.warn("--%s cannot change the figure on these simulated hosts, and is ignored", flag)
		}
	}
}

// UsualMTU returns the largest MTU that perftest chooses on a card. It avoids 4096 on a ConnectX-3, for a fault in its hardware.
func UsualMTU(model hca.Model) wire.MTU {
	if model == hca.ConnectX3 {
		return wire.MTU2048
	}
	return wire.MTU4096
}

// fitToHosts chooses the MTU as perftest does, and warns of a slot that cannot fill its link.
func (c *Command) fitToHosts(o *Options) error {
	b, err := bringUp(o)
	if err != nil {
		return err
	}
	active, usual := wire.MTU4096, wire.MTU4096
	for _, end := range []topo.Endpoint{o.Client, o.Server} {
		host := b.HCA(end.Node)
		active = min(active, attr.PortInfoOf(host.SMA(), end.Port).NeighborMTU)
		usual = min(usual, UsualMTU(host.Model()))
		if err := host.CheckSlot(end.Port); err != nil {
			c.warn("%v: %w", host.Node().Spec(), err)
		}
	}
	asked, err := wire.MTUOf(c.MTU)
	switch o.MTU = active; {
	case c.ConnectionManager && o.Transport == wire.RC:
		if c.Given("mtu") && asked != active {
			c.warn("with --rdma_cm a connection has its path's MTU, %d, whatever --mtu says", active.Bytes())
		}
	case !c.Given("mtu"):
		o.MTU = min(active, usual)
	case err != nil:
		c.warn("%w; running with the port's MTU, %d", err, active.Bytes())
	case asked > active:
		c.warn("--mtu is above the port's MTU; running with that, %d", active.Bytes())
	default:
		o.MTU = asked
	}
	return nil
}

func (c *Command) setNumbers(o *Options) {
	if c.Given("size") && !c.AllSizes {
		o.Size = uint32(c.Size)
	}
	if mtu := uint32(o.MTU.Bytes()); o.Transport == wire.UD && o.Size > mtu {
		if o.Size = mtu; c.Given("size") && !c.AllSizes {
			c.warn("a datagram is at most the MTU; running with a size of %d", mtu)
		}
	}
	if c.Given("iters") {
		o.Iterations = c.Iterations
	}
	if c.Given("inline_size") && !o.Test.Fetches() {
		o.Inline = c.Inline
	}
	if o.Transport == wire.UD && o.Inline > mostInlineUD && o.Inline <= mostInline {
		o.Inline = mostInlineUD
		c.warn("a datagram inlines at most %d bytes; running with that", mostInlineUD)
	}
	if c.Reads > hca.MaxReads {
		c.warn("the adapter takes at most %d outstanding reads; running with that", hca.MaxReads)
	} else if c.Reads > 0 {
		o.Reads = c.Reads
	}
	if c.Seconds > 0 {
		margin := c.Seconds / 4
		if c.Given("margin") {
			margin = c.Margin
		}
		o.Duration, o.Margin = sim.Duration(c.Seconds)*sim.Second, sim.Duration(margin)*sim.Second
	}
	o.Depth, o.Receives, o.PostList, o.Moderation, o.QPCount = c.Depth, c.Receives, c.PostList, c.Moderation, c.QPCount
	o.Bidirectional, o.NoPeak, o.AllSizes = c.Bidirectional, c.NoPeak, c.AllSizes
	o.SL, o.Timeout, o.BlueFlame, o.Global = wire.SL(c.SL), c.Timeout, !c.NoBlueFlame, c.Given("gid-index")
	if !o.Test.IsLatency() && !o.NoPeak && !o.measuresPeak() {
		c.warn("as in perftest, the peak is not measured with --duration, or with more than %d iterations", mostForPeak)
	}
	for _, flag := range Ignored {
		c.warnOfIgnored(flag.Name)
	}
}
