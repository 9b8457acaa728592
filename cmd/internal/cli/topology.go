package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/library"
)

// IsScenario reports whether an argument that may also be a topology file names a scenario.
func IsScenario(path string) bool {
	_, inLibrary := library.Text(path)
	return input.HasExtension(path, ".yaml", ".yml") || inLibrary && !IsFile(path)
}

// Topology reads the argument of a "topo" command, which is a topology file or a scenario. It also returns the files that it has read.
func (f *LoadFlags) Topology(cmd *cobra.Command, path string) (t *topo.Topology, files []string, err error) {
	switch {
	case IsScenario(path):
		return f.scenarioTopology(cmd, path)
	case len(f.Set) > 0:
		return nil, nil, UsageError(cmd, errors.New("--set is for a scenario, and this is a topology file"))
	case path == "-":
		t, err = topo.Read("standard input", cmd.InOrStdin())
	default:
		t, err = topo.ReadFile(path)
	}
	if err != nil {
		return nil, nil, err
	}
	output.Warn(t.Warnings()...)
	return t, t.Files(), nil
}

// scenarioTopology returns the topology that all points of a scenario share. Its "link" becomes the default of --link.
func (f *LoadFlags) scenarioTopology(cmd *cobra.Command, path string) (*topo.Topology, []string, error) {
	loaded, err := f.Load(cmd, []string{path})
	if err != nil {
		return nil, nil, err
	}
	link := cmd.Flags().Lookup("link")
	var shared *topo.Topology
	var sharedRate wire.LinkRate
	for i, point := range loaded[0].Points() {
		t, rate, err := point.Topology()
		if err != nil {
			return nil, nil, err
		}
		if i > 0 && (t != shared || rate != sharedRate && link != nil && !link.Changed) {
			return nil, nil, input.Position{File: path}.Errorf("the sweep has several topologies").Remedy("pin one with --set")
		}
		shared, sharedRate = t, rate
	}
	if link != nil && !link.Changed {
		err = link.Value.Set(sharedRate.String())
	}
	return shared, loaded[0].Files(), err
}
