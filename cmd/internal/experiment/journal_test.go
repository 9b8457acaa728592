package experiment_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
)

func TestJournalKeepsOnlyWholeResults(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "journal")
	runs := runsOf("1B", "duration", 1, 2, 3, 4, 5)
	runs[1].Partial, runs[2].Error = true, "out of disk"
	journal := must(experiment.OpenJournal(path))
	for i, run := range runs {
		if run.Index = i; i < 4 {
			journal.Add(run)
		}
	}
	require.NoError(t, journal.Close())
	require.NoError(t, os.Truncate(path, must(os.Stat(path)).Size()-1)) // As if the machine had died while writing.

	journal = must(experiment.OpenJournal(path))
	assert.Equal(t, 1, journal.Len())
	assert.Equal(t, runs[0], journal.Finished(0))
	journal.Add(runs[4])
	require.NoError(t, journal.Close())

	journal = must(experiment.OpenJournal(path))
	assert.Equal(t, runs[4], journal.Finished(4))
	journal.Remove()
	assert.NoFileExists(t, path)
}
