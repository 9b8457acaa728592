// Package served starts the fabric that "ibfab serve" and "ibfab exec" offer to real programs, and connects to one.
package served

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/ibfab/ibfab/bridge"
	"github.com/ibfab/ibfab/cmd/internal/exit"
	"github.com/ibfab/ibfab/cmd/internal/heap"
	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/fabric/capture"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// These are how a capture and OpenSM's log begin.
const (
	pcapngHeading    = "\n\r\r\n"
	openSMLogHeading = "-------------------------------------------------\nOpenSM "
)

// Fabric is one that has been loaded, and can be started.
type Fabric struct {
	guard  *output.Guard
	flags  *Flags
	point  *scenarios.Point
	openSM bridge.OpenSM
}

// loadPartitions reads the file that the server's own OpenSM is given.
func (f *Fabric) loadPartitions() (err error) {
	const largest = 64 << 20
	if f.openSM.Partitions, err = input.ReadFileBytes(f.flags.partitions, largest); err != nil {
		return err
	}
	// We check the file here, because OpenSM would only log a mistake and go on without any partitions.
	partitions, err := route.ReadPartitions(f.flags.partitions, bytes.NewReader(f.openSM.Partitions))
	if err == nil {
		output.Warn(partitions.Warnings()...)
	}
	return err
}

// run brings the fabric up, has use serve it, and takes all of it down again. Other processes find the fabric by its name,
// unless that is empty.
func (f *Fabric) run(ctx context.Context, name string, use func(*bridge.Server) error) (err error) {
	keepError := func(finish func() error) { err = cmp.Or(err, finish()) }

	// [Flags.Load] has already refused the programs that the user has not allowed.
	options := scenarios.RunOptions{AllowExec: true, Warn: output.WarnOnce()}
	if f.flags.pcap != "" {
		file, err := f.guard.Create(output.Destination{Flag: "pcap", Path: f.flags.pcap, Heading: pcapngHeading})
		if err != nil {
			return err
		}
		defer file.Discard()
		defer keepError(captureInto(file, &options, f.flags.everyHop))
	}
	if f.flags.openSMLog != "" {
		log, err := f.guard.CreateLog(output.Destination{Flag: "opensm-log", Path: f.flags.openSMLog, Heading: openSMLogHeading})
		if err != nil {
			return err
		}
		defer keepError(log.Close)
		f.openSM.Log = log
	}

	defer heap.Prepare(f.point)()
	if heap.MakeRoom(ctx, f.point, 1) != nil {
		return exit.ErrInterrupted
	}
	run, err := f.point.Start(context.WithoutCancel(ctx), options)
	if err != nil {
		return err
	}
	defer keepError(run.Close)
	defer keepError(run.Err)
	clock := map[string]bridge.Clock{"real": bridge.Real, "virtual": bridge.Virtual}[f.flags.clock]
	server, err := bridge.New(run.Testbed(), bridge.Options{
		Name: name, Clock: clock, Node: f.flags.Node, Warn: options.Warn, SetPower: run.SetPower, ArmFault: run.ArmFault,
	})
	if err != nil {
		return err
	}
	defer keepError(server.Close)
	run.OnNodeDown(server.EndProgramsOn)

	if err = server.Configure(ctx, os.Stderr); err == nil {
		err = awaitSubnet(ctx, run)
	}
	if err == nil && f.flags.startsOpenSM() {
		err = server.StartOpenSM(ctx, f.openSM)
	}
	switch {
	case ctx.Err() != nil:
		return exit.ErrInterrupted
	case err != nil:
		return err
	}
	return use(server)
}

// captureInto changes a run's options so that its packets go to a file. Finish commits the file if the run got a fabric.
func captureInto(file *output.File, options *scenarios.RunOptions, everyHop bool) (finish func() error) {
	var packets *capture.Capture
	options.Attach = func(bed *testbed.Testbed) {
		packets = capture.New(file, bed.Fabric(), capture.Options{EveryHop: everyHop})
	}
	return func() error {
		if packets == nil {
			return nil
		}
		return file.Fill(func(io.Writer) error { return packets.Close() })
	}
}

// awaitSubnet runs a scenario's bring-up at full speed, and no further.
func awaitSubnet(ctx context.Context, run *scenarios.Run) error {
	const patience = 5 * sim.Minute
	engine := run.Testbed().Engine()
	for deadline := engine.Now().Add(patience); !run.Up(); engine.Advance(deadline, 1) {
		if err := cmp.Or(ctx.Err(), run.Err()); err != nil {
			return err
		}
		if engine.Now() >= deadline {
			return fmt.Errorf("the subnet has not come up in %v of simulated time; check that the SM's port has a link", patience)
		}
	}
	return nil
}
