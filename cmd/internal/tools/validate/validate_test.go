package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

func TestTheModelKeepsItsBoundsAndThePageIsCurrent(t *testing.T) {
	dir := t.TempDir()
	committed, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "validation.md"))
	require.NoError(t, err)
	require.NoError(t, write(dir, string(committed)))
	written, err := os.ReadFile(filepath.Join(dir, "validation.md"))
	require.NoError(t, err)
	assert.Equal(t, string(committed), string(written), `run "make validation"`)
}

func TestEveryBoundCanBeBroken(t *testing.T) {
	rows, err := readRows()
	require.NoError(t, err)
	collectives, err := readCollectives()
	require.NoError(t, err)
	for factor, holds := range map[float64]bool{0.79: false, 1.02: true, 1.21: false} {
		for _, r := range rows {
			r.Model = factor * r.Measured
		}
		for _, r := range collectives {
			r.Model = factor * r.Measured
		}
		for _, v := range append(judge(rows), judgeCollectives(collectives)...) {
			assert.Equal(t, holds, v.Holds(), v.What)
		}
	}
	assert.False(t, judge(nil)[0].Holds())
}

func TestEveryPublishedPerftestRowIsShownAsItIs(t *testing.T) {
	file, err := os.ReadFile(testenv.Shared(t, "facts", "measurements.tsv"))
	require.NoError(t, err)
	reader := csv.NewReader(strings.NewReader(string(file)))
	reader.Comma, reader.LazyQuotes = '\t', true
	published, err := reader.ReadAll()
	require.NoError(t, err)
	rows, err := readRows()
	require.NoError(t, err)

	for _, fields := range published {
		id, link, test, size, value, unit := fields[0], fields[2], fields[4], fields[5], fields[7], fields[8]
		if !strings.HasPrefix(test, "ib_") || strings.Contains(link, "not InfiniBand") {
			continue
		}
		i := slices.IndexFunc(rows, func(r *row) bool { return r.ID == id })
		require.GreaterOrEqual(t, i, 0, id)
		measured, err := strconv.ParseFloat(value, 64)
		require.NoError(t, err)
		assert.Equal(t, []any{test, size, measured, unit}, []any{rows[i].Test, strconv.Itoa(int(rows[i].Bytes)), rows[i].Measured, rows[i].Unit})
	}
}

func TestTheRowsOfCollectivesAreThePublishedOnes(t *testing.T) {
	published, err := os.ReadFile(testenv.Shared(t, "facts", "collectives.tsv"))
	require.NoError(t, err)
	rows, err := readCollectives()
	require.NoError(t, err)
	shown, want := map[string][]string{}, map[string][]string{}
	for _, r := range rows {
		if r.Unit == "us" {
			shown[r.Machine.ID] = append(shown[r.Machine.ID], fmt.Sprint(r.Bytes, " ", strconv.FormatFloat(r.Measured, 'f', 2, 64)))
		}
	}
	for line := range strings.Lines(string(published)) {
		if fields := strings.Split(line, "\t"); shown[fields[0]] != nil {
			time, err := strconv.ParseFloat(fields[9], 64)
			require.NoError(t, err)
			want[fields[0]] = append(want[fields[0]], fmt.Sprintf("%s %.2f", fields[8], time))
		}
	}
	assert.Equal(t, want, shown)
}
