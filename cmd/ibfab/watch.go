package main

import (
	"errors"

	"github.com/spf13/cobra"
)

// watchFlags are those of "ibfab run" that record events as they pass.
type watchFlags struct {
	trace, pcap, match string
	everyHop           bool
}

func (f *watchFlags) add(cmd *cobra.Command) {
	set := cmd.Flags()
	set.StringVar(&f.trace, "trace", "", "write a line for each event to `FILE`")
	set.StringVar(&f.pcap, "pcap", "", "write the packets to `FILE` as pcapng")
	set.BoolVar(&f.everyHop, "pcap-hops", false, "capture a packet on each link that it crosses, not once")
	set.StringVar(&f.match, "match", "", "trace and capture only what fits `MATCHER`, such as '{node: a, rmpp.type: ack}'")
}

func (f *watchFlags) check(cmd *cobra.Command) error {
	switch given := cmd.Flags().Changed; {
	case given("match") && !given("trace") && !given("pcap"):
		return usageError(cmd, errors.New("--match filters a trace or a capture, so it needs --trace or --pcap"))
	case f.everyHop && !given("pcap"):
		return usageError(cmd, errors.New("--pcap-hops needs --pcap"))
	}
	return nil
}

// open has the campaign's runs record into the files, one run after another.
func (f *watchFlags) open(c *campaign) error {
	c.options.Match, c.options.CaptureEveryHop = f.match, f.everyHop
	if c.cmd.Flags().Changed("trace") {
		out, err := c.openOutput("trace", f.trace)
		if err != nil {
			return err
		}
		c.options.Trace, c.workers = out, 1
	}
	if c.cmd.Flags().Changed("pcap") {
		out, err := c.openOutput("pcap", f.pcap)
		if err != nil {
			return err
		}
		c.options.Capture, c.workers = out, 1
		if len(c.jobs) > 1 {
			printWarnings(c.cmd, []error{errors.New("the capture will hold several runs, one after another; pin one with --set")})
		}
	}
	return nil
}
