package served

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/bridge"
	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios"
)

// Flags describe the fabric that serve and exec start.
type Flags struct {
	Topology, Scenario, Node string

	bringUp, partitions string
	pcap, clock         string
	everyHop, allowExec bool
	openSMArgs          []string
	openSMLog           string
}

// Add gives a command the flags.
func (f *Flags) Add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Topology, "topology", "", "`FILE` from ibnetdiscover or iblinkinfo, opensm-subnet.lst, or a net file of ibsim")
	flags.StringVar(&f.Scenario, "scenario", "", "take the fabric, its settings, faults and steps from this `FILE` or library name")
	flags.StringVar(&f.bringUp, "bring-up", "", "`HOW` the subnet comes up: none, instant, sm or opensm (default: the scenario's, or instant)")
	flags.StringVar(&f.partitions, "partitions", "", "a partitions.conf `FILE` for the bring-up")
	flags.StringVar(&f.pcap, "pcap", "", "capture the packets in this pcapng `FILE`")
	flags.BoolVar(&f.everyHop, "pcap-hops", false, "capture a packet on each link that it crosses, not once")
	flags.StringVar(&f.clock, "clock", "real", "the `TIME` that programs see: real, or virtual, which repeats exactly")
	flags.StringVar(&f.Node, "node", "", "the `NODE` of programs without IBFAB_NODE or SIM_HOST (default: where the topology was discovered from, or ca.first)")
	flags.BoolVar(&f.allowExec, "allow-exec", false, "let the scenario run the programs that it names")
	flags.StringArrayVar(&f.openSMArgs, "opensm-arg", nil, "an `ARGUMENT` for the OpenSM of --bring-up opensm; may be repeated")
	flags.StringVar(&f.openSMLog, "opensm-log", "", "write that OpenSM's log to this `FILE`")
}

// startsOpenSM reports whether the server starts OpenSM. A scenario starts its own, since its times count from SUBNET UP.
func (f *Flags) startsOpenSM() bool { return f.bringUp == "opensm" && f.Scenario == "" }

func (f *Flags) check() error {
	switch ways, clocks := []string{"none", "instant", "sm", "opensm"}, []string{"real", "virtual"}; {
	case f.bringUp != "" && !slices.Contains(ways, f.bringUp):
		return fmt.Errorf("--bring-up cannot be %q; %s", f.bringUp, input.Suggest(f.bringUp, ways))
	case !slices.Contains(clocks, f.clock):
		return fmt.Errorf("--clock cannot be %q; %s", f.clock, input.Suggest(f.clock, clocks))
	case f.everyHop && f.pcap == "":
		return errors.New("--pcap-hops needs --pcap")
	case f.pcap != "" && output.StandardStream(f.pcap) != nil:
		return errors.New("--pcap cannot share a stream with what programs and the console print; name a file or a FIFO")
	case f.bringUp == "none" && f.partitions != "":
		return errors.New("--bring-up none sets no partitions; give the file to your subnet manager instead")
	case !f.startsOpenSM() && (len(f.openSMArgs) > 0 || f.openSMLog != ""):
		return errors.New("--opensm-arg and --opensm-log need --bring-up opensm and no --scenario, which has its own subnet.args")
	}
	return nil
}

// Load reads the fabric that the flags of a command describe, and prints its warnings.
func (f *Flags) Load(cmd *cobra.Command) (*Fabric, error) {
	if err := f.check(); err != nil {
		return nil, cli.UsageError(cmd, err)
	}
	options := scenarios.Options{Topology: f.Topology, BringUp: f.bringUp, Partitions: f.partitions}
	if f.startsOpenSM() {
		options.BringUp, options.Partitions = "none", ""
	}
	scenario, err := f.read(options)
	if err != nil {
		return nil, err
	}
	if n := len(scenario.Points()); n > 1 {
		return nil, input.Position{File: f.Scenario}.Errorf("its sweep has %d points, and only one fabric can be served", n).
			Remedy("move the sweep's variables to vars, with one value each")
	}
	output.Warn(slices.DeleteFunc(scenario.Warnings(), func(w error) bool { return errors.Is(w, input.ErrConsoleCommands) })...)

	point := scenario.Points()[0]
	if err := point.RefuseOwnPrograms(); err != nil && !f.allowExec {
		return nil, err
	}
	topology, _, err := point.Topology()
	if err != nil {
		return nil, err
	}
	fabric := &Fabric{
		guard: output.NewGuard(slices.Concat(scenario.Files(), consoleScripts(topology), []string{f.partitions})...),
		flags: f, point: point, openSM: bridge.OpenSM{Args: f.openSMArgs},
	}
	fabric.guard.AddArguments(f.openSMArgs...)
	if f.startsOpenSM() && f.partitions != "" {
		return fabric, fabric.loadPartitions()
	}
	return fabric, nil
}

// consoleScripts lists the files that a topology has the console run, by lines such as "do !FILE".
func consoleScripts(topology *topo.Topology) (paths []string) {
	for _, command := range topology.Commands() {
		if path, runsFile := strings.CutPrefix(command.Text, "!"); runsFile {
			paths = append(paths, strings.TrimSpace(path))
		}
	}
	return paths
}

func (f *Flags) read(options scenarios.Options) (*scenarios.Scenario, error) {
	if f.Scenario == "" {
		return scenarios.Parse("the command line", []byte("version: 1"), options)
	}
	return scenarios.Load(f.Scenario, options)
}
