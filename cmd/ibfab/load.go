package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/library"
	"github.com/ibfab/ibfab/sim"
)

// loadFlags are the flags that change scenarios as they are loaded.
type loadFlags struct {
	seed, topology string
	set            []string
}

func (f *loadFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.seed, "seed", "", "use the seed `N` in place of the scenario's")
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "pin a variable, as in `VAR=VALUE`; may be repeated")
	cmd.Flags().StringVar(&f.topology, "topology", "", "use the topology in `FILE` in place of the scenario's")
}

func (f *loadFlags) options(cmd *cobra.Command) (scenarios.Options, error) {
	options := scenarios.Options{Topology: f.topology, Set: map[string]string{}}
	if cmd.Flags().Changed("topology") && f.topology == "" {
		return options, errors.New("--topology needs a file")
	}
	for _, pin := range f.set {
		name, value, ok := strings.Cut(pin, "=")
		if !ok || name == "" {
			return options, fmt.Errorf("--set %q is not of the form VAR=VALUE", pin)
		}
		if _, twice := options.Set[name]; twice {
			return options, fmt.Errorf("--set gives %q twice; to run several values, sweep it", name)
		}
		options.Set[name] = value
	}
	if !cmd.Flags().Changed("seed") {
		return options, nil
	}
	if _, twice := options.Set["seed"]; twice {
		return options, errors.New("--seed and --set both give the seed")
	}
	const anyBase = 0
	seed, err := strconv.ParseUint(f.seed, anyBase, 64)
	if octal := len(f.seed) > 1 && f.seed[0] == '0' && !strings.HasPrefix(f.seed, "0x"); err != nil || octal {
		return options, fmt.Errorf("--seed %q is not a whole number from 0 up, without leading zeros", f.seed)
	}
	options.Seed = new(sim.Seed(seed))
	return options, nil
}

// scenarios loads the scenarios that args name, and prints their warnings.
func (f *loadFlags) scenarios(cmd *cobra.Command, args []string) ([]*scenarios.Scenario, error) {
	options, err := f.options(cmd)
	if err != nil {
		return nil, usageError(cmd, err)
	}
	if i := slices.Index(args, "-"); i >= 0 {
		args = slices.Replace(slices.Clone(args), i, i+1, os.Stdin.Name())
	}
	loaded, err := scenarios.LoadAll(args, options)
	for _, scenario := range loaded {
		printWarnings(cmd, scenario.Warnings())
	}
	return loaded, err
}

// completeScenario offers the library's names, and leaves the shell to offer files if none fits.
func completeScenario(_ *cobra.Command, _ []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, name := range library.Names() {
		if strings.HasPrefix(name, typed) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
