package scenarios_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios"
)

// requireFolderPasses runs each scenario in and below a folder.
func requireFolderPasses(t *testing.T, folder string) {
	t.Helper()
	all, err := scenarios.LoadAll([]string{folder}, scenarios.Options{})
	require.NoError(t, err)
	for _, s := range all {
		t.Run(s.Name(), func(t *testing.T) {
			t.Parallel()
			requirePassed(t, runAll(t, s, scenarios.RunOptions{Threads: 1, AllowExec: true}).Runs...)
		})
	}
}

func TestStepsAndSettings(t *testing.T) { requireFolderPasses(t, "internal/steps/testdata") }

func TestAccept(t *testing.T) {
	for _, folder := range []string{"transfer", "firmware", "subnet", "hca"} {
		t.Run(folder, func(t *testing.T) { requireFolderPasses(t, testenv.Shared(t, "accept", folder)) })
	}
}
