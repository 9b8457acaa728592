package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/bridge"
	"github.com/ibfab/ibfab/fabric/capture"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// servedFlags describe the fabric that serve and exec start.
type servedFlags struct {
	topology, scenario, bringUp, partitions string
	pcap, clock, node                       string
	everyHop, allowExec                     bool
	openSMArgs                              []string
	openSMLog                               string
}

func (f *servedFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.topology, "topology", "", "`FILE` from ibnetdiscover, or a net file of ibsim")
	flags.StringVar(&f.scenario, "scenario", "", "take the fabric, its settings, faults and steps from this `FILE` or library name")
	flags.StringVar(&f.bringUp, "bring-up", "", "`HOW` the subnet comes up: none, instant, sm or opensm (default: the scenario's, or instant)")
	flags.StringVar(&f.partitions, "partitions", "", "a partitions.conf `FILE` for the bring-up")
	flags.StringVar(&f.pcap, "pcap", "", "capture the packets in this pcapng `FILE`")
	flags.BoolVar(&f.everyHop, "pcap-hops", false, "capture a packet on each link that it crosses, not once")
	flags.StringVar(&f.clock, "clock", "real", "the `TIME` that programs see: real, or virtual, which repeats exactly")
	flags.StringVar(&f.node, "node", "", "the `NODE` of programs without IBFAB_NODE or SIM_HOST (default ca.first)")
	flags.BoolVar(&f.allowExec, "allow-exec", false, "let the scenario run the programs that it names")
	flags.StringArrayVar(&f.openSMArgs, "opensm-arg", nil, "an `ARGUMENT` for the OpenSM of --bring-up opensm; may be repeated")
	flags.StringVar(&f.openSMLog, "opensm-log", "", "write that OpenSM's log to this `FILE`")
}

// startsOpenSM reports whether OpenSM is the server's. A scenario starts its own, since its times count from SUBNET UP.
func (f *servedFlags) startsOpenSM() bool { return f.bringUp == "opensm" && f.scenario == "" }

func (f *servedFlags) check() error {
	switch ways, clocks := []string{"none", "instant", "sm", "opensm"}, []string{"real", "virtual"}; {
	case f.bringUp != "" && !slices.Contains(ways, f.bringUp):
		return fmt.Errorf("--bring-up cannot be %q; %s", f.bringUp, input.Suggest(f.bringUp, ways))
	case !slices.Contains(clocks, f.clock):
		return fmt.Errorf("--clock cannot be %q; %s", f.clock, input.Suggest(f.clock, clocks))
	case f.everyHop && f.pcap == "":
		return errors.New("--pcap-hops needs --pcap")
	case f.pcap != "" && standardStream(f.pcap) != nil:
		return errors.New("--pcap cannot share a stream with what programs and the console print; name a file or a FIFO")
	case f.bringUp == "none" && f.partitions != "":
		return errors.New("--bring-up none sets no partitions; give the file to your subnet manager instead")
	case !f.startsOpenSM() && (len(f.openSMArgs) > 0 || f.openSMLog != ""):
		return errors.New("--opensm-arg and --opensm-log need --bring-up opensm and no --scenario, which has its own subnet.args")
	}
	return nil
}

// load returns the point to serve, and whether it may run programs.
func (f *servedFlags) load(cmd *cobra.Command) (point *scenarios.Point, allowExec bool, err error) {
	options := scenarios.Options{Topology: f.topology, BringUp: f.bringUp, Partitions: f.partitions}
	if f.startsOpenSM() {
		options.BringUp, options.Partitions = "none", ""
	}
	read := func(options scenarios.Options) (*scenarios.Scenario, error) {
		if f.scenario == "" {
			return scenarios.Parse("the command line", []byte("version: 1"), options)
		}
		return scenarios.Load(f.scenario, options)
	}
	scenario, err := read(options)
	if err != nil {
		return nil, false, err
	}
	if n := len(scenario.Points()); n > 1 {
		return nil, false, input.Position{File: f.scenario}.Errorf("its sweep has %d points, and only one fabric can be served", n).
			Remedy("move the sweep's variables to vars, with one value each")
	}
	printWarnings(cmd, slices.DeleteFunc(scenario.Warnings(), func(w error) bool { return errors.Is(w, input.ErrConsoleCommands) }))

	// Asking for OpenSM here allows OpenSM, but no program or argument that the file names.
	allowExec = f.allowExec
	if options.BringUp == "opensm" && !allowExec {
		options.BringUp = "sm"
		without, err := read(options)
		if err == nil {
			_, err = without.Admit(scenarios.RunOptions{})
		}
		allowExec = err == nil
	}
	return scenario.Points()[0], allowExec, nil
}

// withFabric brings the fabric up, has use serve it, and takes all of it down again.
func (f *servedFlags) withFabric(ctx context.Context, cmd *cobra.Command, name string, use func(*bridge.Server) error) (err error) {
	if err := f.check(); err != nil {
		return usageError(cmd, err)
	}
	point, allowExec, err := f.load(cmd)
	if err != nil {
		return err
	}
	closing := func(finish func() error) { err = cmp.Or(err, finish()) }

	options := scenarios.RunOptions{AllowExec: allowExec, Warn: warnOnce(cmd)}
	var packets *capture.Capture
	if f.pcap != "" {
		file, err := createOutput(f.pcap)
		if err != nil {
			return err
		}
		defer file.discard()
		defer closing(func() error {
			if packets == nil {
				return nil
			}
			return cmp.Or(packets.Close(), file.commit())
		})
		options.Attach = func(bed *testbed.Testbed) {
			packets = capture.New(file, bed.Fabric(), capture.Options{EveryHop: f.everyHop})
		}
	}
	openSM, err := f.openSM(cmd)
	if err != nil {
		return err
	}
	if log, ok := openSM.Log.(io.Closer); ok {
		defer closing(log.Close)
	}

	session, err := point.Start(context.WithoutCancel(ctx), options)
	if err != nil {
		return err
	}
	defer closing(session.Close)
	defer closing(session.Err)
	clock := map[string]bridge.Clock{"real": bridge.Real, "virtual": bridge.Virtual}[f.clock]
	server, err := bridge.New(session.Testbed(), bridge.Options{Name: name, Clock: clock, Node: f.node, ArmFault: session.ArmFault})
	if err != nil {
		return err
	}
	defer closing(server.Close)
	session.OnNodeDown(server.EndProgramsOn)

	if err = server.Configure(ctx, cmd.ErrOrStderr()); err == nil {
		err = awaitSubnet(ctx, session)
	}
	if err == nil && f.startsOpenSM() {
		err = server.StartOpenSM(ctx, openSM)
	}
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case err != nil:
		return err
	}
	return use(server)
}

// openSM says how to start OpenSM, if it is wanted.
func (f *servedFlags) openSM(cmd *cobra.Command) (config bridge.OpenSM, err error) {
	const largestPartitions = 64 << 20
	config.Args = f.openSMArgs
	if f.startsOpenSM() && f.partitions != "" {
		if config.Partitions, err = input.ReadFile(f.partitions, largestPartitions); err != nil {
			return config, err
		}
		// OpenSM would only log a mistake, and go on without any partitions.
		partitions, err := route.ReadPartitions(f.partitions, bytes.NewReader(config.Partitions))
		if err != nil {
			return config, err
		}
		printWarnings(cmd, partitions.Warnings())
	}
	if f.openSMLog != "" {
		log, err := createLogFile(f.openSMLog)
		if err != nil {
			return config, err
		}
		config.Log = log
	}
	return config, nil
}

// awaitSubnet runs a scenario's bring-up at full speed, and no further.
func awaitSubnet(ctx context.Context, session *scenarios.Session) error {
	const patience = 5 * sim.Minute
	engine := session.Testbed().Engine()
	for deadline := engine.Now().Add(patience); !session.Up(); engine.Advance(deadline, 1) {
		if err := cmp.Or(ctx.Err(), session.Err()); err != nil {
			return err
		}
		if engine.Now() >= deadline {
			return fmt.Errorf("the subnet has not come up in %v of simulated time; check that the SM's port has a link", patience)
		}
	}
	return nil
}

func addSocketFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "socket", "", "the `NAME` of the served fabric (default $IBFAB_SOCKET, $IBSIM_SOCKNAME or sim)")
}

// socketName returns the name of a served fabric, given the flag.
func socketName(flag string) string {
	return cmp.Or(flag, os.Getenv("IBFAB_SOCKET"), os.Getenv("IBSIM_SOCKNAME"), "sim")
}

// dialFabric connects to the fabric that the flag names, or else to the one that this process runs on, or else to the usual one.
func dialFabric(ctx context.Context, flag string) (*bridge.Client, error) {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if flag == "" && os.Getenv("IBFAB_DIR") != "" {
		return bridge.Dial(ctx, "")
	}
	return bridge.Dial(ctx, socketName(flag))
}
