// Package console carries out commands on a running fabric: those of ibsim's console, with its syntax and output,
// and further ones that are named after the faults of a scenario.
//
// Limitations: of the counters that ibsim can set, those for each lane, for opcodes and for flow control do not exist.
package console

import (
	"fmt"
	"strings"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/mad/sma"
	"github.com/ibfab/ibfab/sim"
)

// Nodes is a fabric and the management agents of its nodes.
type Nodes interface {
	Fabric() *fabric.Fabric
	SMA(topo.NodeIndex) *sma.Agent
}

// Host is the server that a console belongs to.
type Host interface {
	Attached() []Client
	Disconnect(Client)
	// SetPower crashes a node, or boots one that is down.
	SetPower(node topo.NodeIndex, on bool)
	// ArmFault starts a fault that is written as in a scenario.
	ArmFault(text string) (undo func(), err error)
	Quit()
}

// Client is a process that has devices of a node open.
type Client struct {
	PID  int
	Name string
	Node *topo.Node
	IsSM bool
}

// Console holds what commands have done and may later undo. It is for the director of the run.
type Console struct {
	nodes  Nodes
	fabric *fabric.Fabric
	host   Host

	unlinked  map[topo.Endpoint]bool // Both ends of each cable.
	losses    map[topo.Endpoint]loss
	bitErrors map[topo.Endpoint]*fabric.Fault // By either end of the cable.
	armed     []armedFault
	verbosity uint64
}

// New returns the console of a fabric.
func New(nodes Nodes, host Host) *Console {
	return &Console{
		nodes: nodes, fabric: nodes.Fabric(), host: host,
		unlinked: map[topo.Endpoint]bool{}, losses: map[topo.Endpoint]loss{}, bitErrors: map[topo.Endpoint]*fabric.Fault{},
	}
}

func (c *Console) isSwitch(node topo.NodeIndex) bool {
	return c.fabric.Topology().Node(node).Type() == wire.Switch
}

type command struct {
	name, usage, help string
	// read takes the arguments, and returns what to do if they all turn out to be right.
	read func(c *Console, r *request) (do func() error)
}

// commands is filled by init, since Help refers to it.
var commands []command

func init() {
	commands = []command{
		{"Link", "PORT PORT [RATE]", "join two free ports with a cable", (*Console).link},
		{"Unlink", "NODE|PORT", "pull out cables", (*Console).unlink},
		{"ReLink", "NODE|PORT", "put back cables that were pulled out", (*Console).relink},
		{"Clear", "NODE|PORT", "unlink, and reset the LID, the counters and the error rate", (*Console).clear},
		{"Error", "NODE|PORT PERCENT [ATTRIBUTE]", "lose packets that pass a port; 0 ends that", (*Console).setLoss},
		{"PerformanceSet", "PORT ATTRIBUTE.FIELD=VALUE", "set a counter, such as PortCounters.SymbolErrorCounter=3", (*Console).setCounter},
		{"Guid", "NODE|PORT GUID", "change a GUID", (*Console).setGUID},
		{"Baselid", "PORT LID [LMC]", "change a port's LID", (*Console).setLID},
		{"Dump", "[NODE]", "show the ports and tables of a node, or of all", (*Console).dump},
		{"Route", "LID LID", "follow the forwarding tables from one LID to another", (*Console).route},
		{"Attached", "", "list the programs that have a device open", (*Console).attached},
		{"X", "CLIENT", "disconnect and end a program, by its number in that list", (*Console).disconnect},
		{"Wait", "SECONDS|TIME", "pause this console, but not the fabric", (*Console).wait},
		{"Start", "", "nothing: the fabric is always started", (*Console).start},
		{"Verbose", "[LEVEL]", "nothing: the level is only remembered", (*Console).verbose},
		{"Help", "", "show this", (*Console).help},
		{"Quit", "", "stop the fabric", (*Console).quit},
		{"link_down", "NODE|PORT", "the same as Unlink", (*Console).unlink},
		{"link_up", "NODE|PORT", "the same as ReLink", (*Console).relink},
		{"link_rate", "NODE|PORT RATE", "change the rate of cables, to 4xQDR for example", (*Console).setRate},
		{"bit_errors", "NODE|PORT CHANCE", "flip bits on cables, each with a chance such as 1e-9; 0 ends that", (*Console).setBitErrors},
		{"node_down", "NODE", "drop a node's links and end its programs", (*Console).nodeDown},
		{"node_up", "NODE", "bring them up again", (*Console).nodeUp},
		{"Fault", "[YAML]", "start a fault written as in a scenario, or list those started", (*Console).fault},
		{"Undo", "NUMBER", "end a fault, by its number in that list", (*Console).undo},
		{"Counters", "NODE|PORT", "show the counters that are not zero", (*Console).showCounters},
	}
}

// Execute carries out one line. If wait is not zero, the caller is to let that much time pass before the next.
// A line with a mistake changes nothing.
func (c *Console) Execute(line string) (output string, wait sim.Duration, err error) {
	line = strings.TrimSpace(line)
	switch {
	case line == "":
		return "", 0, nil
	case line[0] == '#':
		return line + "\n", 0, nil
	}
	r := &request{topology: c.fabric.Topology(), rest: line}
	cmd, err := find(r.word("a command"))
	if err != nil {
		return "", 0, err
	}
	do := cmd.read(c, r)
	if r.more() {
		r.misused("%q is one argument too many", r.word(""))
	}
	if r.err == nil {
		r.err = do()
	}
	switch {
	case r.err != nil && r.showUsage:
		return "", 0, fmt.Errorf("%s: %w; write %s", cmd.name, r.err, strings.TrimSpace(cmd.name+" "+cmd.usage))
	case r.err != nil:
		return "", 0, fmt.Errorf("%s: %w", cmd.name, r.err)
	}
	return r.output.String(), r.wait, nil
}

func find(word string) (*command, error) {
	if word == "?" {
		word = "Help"
	}
	var names []string
	for i, cmd := range commands {
		if strings.EqualFold(word, cmd.name) {
			return &commands[i], nil
		}
		names = append(names, cmd.name)
	}
	if nearest, ok := input.Nearest(word, names); ok {
		return nil, fmt.Errorf("%q is not a command; did you mean %s?", word, nearest)
	}
	return nil, fmt.Errorf("%q is not a command; Help lists them", word)
}

// Help lists the commands.
func Help() string {
	var text strings.Builder
	for _, cmd := range commands {
		fmt.Fprintf(&text, "  %-42s %s\n", cmd.name+" "+cmd.usage, cmd.help)
	}
	fmt.Fprintf(&text, "  %-42s %s\n", "!FILE", "run the commands in a file")
	text.WriteString(`NODE is "id", or any selector of one node; PORT is "id"[number]. Commands may be in any case.` + "\n")
	return text.String()
}

func (c *Console) help(r *request) func() error { return r.printing("Commands:\n%s", Help()) }

func (c *Console) start(r *request) func() error {
	r.rest = "" // ibsim's own help says "Start network".
	return r.printing("")
}

func (c *Console) verbose(r *request) func() error {
	level := c.verbosity
	if r.more() {
		level = r.number("a level", 0, 1<<31)
	}
	return func() error {
		c.verbosity = level
		r.printf("simulator verbose level is %d\n", level)
		return nil
	}
}

func (c *Console) wait(r *request) func() error {
	r.wait = r.duration()
	return r.printing("")
}

func (c *Console) quit(r *request) func() error {
	return func() error {
		c.host.Quit()
		r.printf("Exiting network simulator.\n")
		return nil
	}
}

func (c *Console) attached(r *request) func() error {
	return func() error {
		for number, client := range c.host.Attached() {
			end, _ := client.Node.UsualPort()
			role := ""
			if client.IsSM {
				role = " SM"
			}
			r.printf("Client %d: pid %d connected at %q port 0x%x, lid %d, program %s%s\n", number, client.PID, client.Node.ID(),
				uint64(attr.NodeInfoOf(c.nodes.SMA(end.Node), end.Port).PortGUID), c.fabric.Port(end).LID(), client.Name, role)
		}
		return nil
	}
}

func (c *Console) disconnect(r *request) func() error {
	number := r.number("a client's number", 0, 1<<31)
	return func() error {
		clients := c.host.Attached()
		if number >= uint64(len(clients)) {
			return fmt.Errorf("there is no client %d; Attached lists them", number)
		}
		c.host.Disconnect(clients[number])
		return nil
	}
}

func (c *Console) nodeDown(r *request) func() error {
	node := r.node()
	return func() error {
		if !c.fabric.Node(node.Index()).Powered() {
			return fmt.Errorf("%v is down already", node)
		}
		c.host.SetPower(node.Index(), false)
		return nil
	}
}

func (c *Console) nodeUp(r *request) func() error {
	node := r.node()
	return func() error {
		if c.fabric.Node(node.Index()).Powered() {
			return fmt.Errorf("%v is not down", node)
		}
		c.host.SetPower(node.Index(), true)
		return nil
	}
}
