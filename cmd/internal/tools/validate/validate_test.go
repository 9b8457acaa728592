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

	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/internal/testenv"
)

func TestTheModelKeepsItsBoundsAndThePageIsCurrent(t *testing.T) {
	dir := t.TempDir()
	read := func(dir, name string) string {
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return string(text)
	}
	docs := filepath.Join(testenv.Root(t), "docs")
	require.NoError(t, write(dir, read(docs, "validation.csv")))
	for _, name := range []string{"validation.md", "validation.csv"} {
		assert.Equal(t, read(docs, name), read(dir, name), `run "make validation"`)
	}
}

func TestEveryBoundCanBeBroken(t *testing.T) {
	rows, err := readRows()
	require.NoError(t, err)
	collectives, err := readCollectives()
	require.NoError(t, err)
	for factor, holds := range map[float64]bool{0.79: false, 1.02: true, 1.21: false} {
		for _, r := range rows {
			r.Model, r.HeldOut = factor*r.Measured, factor*r.Measured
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

// publishedRows returns the fields of each line of the shared measurements.
func publishedRows(t *testing.T) [][]string {
	t.Helper()
	file, err := os.ReadFile(testenv.Shared(t, "facts", "measurements.tsv"))
	require.NoError(t, err)
	reader := csv.NewReader(strings.NewReader(string(file)))
	reader.Comma, reader.LazyQuotes = '\t', true
	published, err := reader.ReadAll()
	require.NoError(t, err)
	return published
}

// untraced is the series that the page leaves out, because its source cannot be named.
const untraced = "cx4edr"

func TestTheSeriesThatIsNotShownKeepsTheSameBounds(t *testing.T) {
	s := &series{model: hca.ConnectX4, link: "4xEDR", transport: wire.UD}
	var rows []*row
	for _, fields := range publishedRows(t) {
		if strings.HasPrefix(fields[0], untraced) {
			r := &row{ID: fields[0], Test: fields[4], Unit: fields[8], MTU: 4096, Series: s}
			_, err := fmt.Sscan(fields[5]+" "+fields[7], &r.Bytes, &r.Measured)
			require.NoError(t, err)
			rows = append(rows, r)
		}
	}
	require.NoError(t, simulateRows(t.Context(), rows))
	curves := curvesOf(rows)
	for _, c := range curves {
		t.Logf("%s: held out, %s and %s", c[0].Test, report.Percent(c.Half(1).HeldOut().Median), report.Percent(c.Half(0).HeldOut().Median))
	}
	assert.InDelta(t, 0, curves[0].Model().Worst, 0.20, "latency, with the default settings")
	assert.True(t, judgeHoldOut(rows).Holds(), "%+v", judgeHoldOut(rows))
}

func TestEveryPublishedPerftestRowIsShownAsItIs(t *testing.T) {
	rows, err := readRows()
	require.NoError(t, err)

	for _, fields := range publishedRows(t) {
		id, link, test, size, value, unit := fields[0], fields[2], fields[4], fields[5], fields[7], fields[8]
		if !strings.HasPrefix(test, "ib_") || strings.Contains(link, "not InfiniBand") || strings.HasPrefix(id, untraced) {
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
