package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/library"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

// LoadFlags are the flags that change scenarios as they are loaded.
type LoadFlags struct {
	// Set holds each VAR=VALUE of --set.
	Set            []string
	seed, topology string
}

// Add gives a command --seed, --set and --topology.
func (f *LoadFlags) Add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.seed, "seed", "", "use the seed `N` in place of the scenario's")
	cmd.Flags().StringArrayVar(&f.Set, "set", nil, "pin a variable, as in `VAR=VALUE`; may be repeated")
	cmd.Flags().StringVar(&f.topology, "topology", "", "use the topology in `FILE` in place of the scenario's")
}

// Options checks the flags, and returns what they ask for.
func (f *LoadFlags) Options(cmd *cobra.Command) (scenarios.Options, error) {
	options := scenarios.Options{Topology: f.topology, Set: map[string]string{}}
	if cmd.Flags().Changed("topology") && f.topology == "" {
		return options, errors.New("--topology needs a file")
	}
	for _, pin := range f.Set {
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
	seed, err := unit.ParseUint(f.seed)
	if err != nil {
		return options, fmt.Errorf("--seed: %w", err)
	}
	options.Seed = new(sim.Seed(seed))
	return options, nil
}

// Load loads the scenarios that args name, and prints their warnings.
func (f *LoadFlags) Load(cmd *cobra.Command, args []string) ([]*scenarios.Scenario, error) {
	options, err := f.Options(cmd)
	if err != nil {
		return nil, UsageError(cmd, err)
	}
	paths := make([]string, len(args))
	for i, arg := range args {
		paths[i] = InputPath(arg)
	}
	loaded, err := scenarios.LoadAll(paths, options)
	for _, scenario := range loaded {
		output.Warn(scenario.Warnings()...)
	}
	return loaded, err
}

// CompleteScenario offers the library's names, and leaves the shell to offer files if none fits.
func CompleteScenario(_ *cobra.Command, _ []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, name := range library.Names() {
		if strings.HasPrefix(name, typed) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
