//go:build linux

// Bench prints the table of docs/performance.md. "make bench" builds what it needs and runs it.
//
// Each case is a whole ibfab process, set-up included. The yardstick runs in turn with it, since a shared machine's
// speed drifts, and every figure is the median of the rounds.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

// workload is a row of the table.
type workload struct {
	name string
	args []string
	long bool // It takes minutes, and so runs once.
}

const permutation = "cmd/internal/tools/bench/permutation.yaml"

var workloads = []workload{
	{name: "1,024 hosts, 64 KiB messages", args: []string{permutation}},
	{name: "1,024 hosts, 64 KiB messages, 2 threads", args: []string{permutation, "--threads=2"}},
	{name: "1,024 hosts, 64 KiB messages, on VL 3", args: []string{permutation, "--set=vl=3"}},
	{name: "1,024 hosts, 4 KiB messages", args: []string{permutation, "--set=size=4KiB", "--set=count=512"}},
	{name: "8,192 hosts", args: []string{permutation, "--set=k=32"}},
	{name: "43,904 hosts, set-up alone", args: []string{"cmd/internal/tools/bench/setup.yaml"}},
	{name: "43,904 hosts, 2 messages each", args: []string{permutation, "--set=k=56", "--set=count=2"}},
	{name: "43,904 hosts", args: []string{permutation, "--set=k=56"}, long: true},
	{name: "64 MiB by RMPP", args: []string{"large-transfer"}},
}

func main() {
	var tools programs
	flag.StringVar(&tools.ibfab, "ibfab", "bin/ibfab", "the program to measure")
	flag.StringVar(&tools.yardstick, "yardstick", "bin/yardstick", "the program that measures the machine")
	rounds := flag.Int("rounds", 5, "how often each case runs")
	only := flag.String("only", "", "a regular expression for the cases to run")
	flag.Parse()
	log.SetFlags(0)
	chosen, err := regexp.Compile(*only)
	if err != nil || *rounds < 1 {
		log.Fatal("bench: -only needs a regular expression, and -rounds a number above 0")
	}

	cases := slices.DeleteFunc(workloads, func(w workload) bool { return !chosen.MatchString(w.name) })
	samples := make([][]sample, len(cases))
	for round := range *rounds {
		for i, w := range cases {
			if w.long && round > 0 {
				continue
			}
			log.Printf("round %d of %d: %s", round+1, *rounds, w.name)
			s, err := tools.measure(w.args)
			if err != nil {
				log.Fatalf("bench: %s: %v", w.name, err)
			}
			samples[i] = append(samples[i], s)
		}
	}
	if err := printTable(cases, samples); err != nil {
		log.Fatalf("bench: %v", err)
	}
}

func printTable(cases []workload, samples [][]sample) error {
	table := tablewriter.NewTable(os.Stdout, tablewriter.WithRenderer(renderer.NewMarkdown()), tablewriter.WithHeaderAutoFormat(tw.Off))
	table.Header("Case", "Work", "CPU, s", "Wall, s", "Million/s", "Yardstick, million/s", "Yardsticks", "Peak, MB", "Digest")
	for i, w := range cases {
		column := func(format string, of func(sample) float64) string {
			return fmt.Sprintf(format, median(samples[i], of))
		}
		first := samples[i][0]
		if err := table.Append([]string{
			w.name, fmt.Sprintf("%.0f %s", first.work, first.unit),
			column("%.2f", func(s sample) float64 { return s.user.Seconds() }),
			column("%.2f", func(s sample) float64 { return s.wall.Seconds() }),
			column("%.2f", func(s sample) float64 { return s.rate() / 1e6 }),
			column("%.1f", func(s sample) float64 { return s.yardstick / 1e6 }),
			column("%.2f", func(s sample) float64 { return s.rate() / s.yardstick }),
			column("%.0f", func(s sample) float64 { return s.peakBytes / 1e6 }),
			first.digest,
		}); err != nil {
			return err
		}
	}
	return table.Render()
}
