package report_test

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/page"
	"github.com/ibfab/ibfab/cmd/internal/report"
)

func written(t *testing.T, r *experiment.Report, write func(io.Writer, *experiment.Report) error) *bytes.Buffer {
	t.Helper()
	var text bytes.Buffer
	require.NoError(t, write(&text, r))
	return &text
}

// FuzzResult holds whatever is read as a result to this: it is written and read back the same, it does not differ from
// itself, and each format that it is written in is well formed.
func FuzzResult(f *testing.F) {
	f.Add(`{"version":1,"shard":{"number":1,"count":1,"total_runs":1},"runs":[{"scenario":"s","error":"x","drops":{"fault":1},
"expectations":[{"number":1,"text":"t","seen":"s","around":["a"]}],"steps":{"a":{"status":"failed","reason":"r"}}}]}`)
	f.Add(`{"version":1,"runs":[{"seed":1,"vars":{"n":"1"},"steps":{"a":{"bytes":1,"duration":1e-6}},"versus":{"baselines":{"1":5}}},
{"seed":2,"vars":{"n":"1"},"steps":{"a":{"bytes":2}}},{"vars":{"n":"2"},"steps":{"a":{"bytes":900}},"expectations":[{"number":1}],
"versus":{"comparisons":{"1":{"vars":{"n":"1"},"value":7,"unit":"B","is":"1%.."}}}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		read, err := experiment.ReadReport("r.json", strings.NewReader(text))
		if err != nil {
			require.Regexp(t, "^r.json:", err.Error())
			return
		}
		if merged, err := experiment.Merge([]experiment.Part{{File: "r.json", Report: read}}); err == nil {
			require.Len(t, merged.Runs, read.Shard.Runs)
		}
		r := experiment.NewReport(read.Runs, nil)
		saved := written(t, r, report.JSON).String()
		again, err := experiment.ReadReport("r.json", strings.NewReader(saved))
		require.NoError(t, err)
		require.JSONEq(t, saved, written(t, experiment.NewReport(again.Runs, nil), report.JSON).String())

		var changes strings.Builder
		require.NoError(t, report.Differences(&changes, [2]string{"a", "b"}, experiment.Compare(r.Runs, again.Runs), false))
		require.Regexp(t, `^0 of \d+ points? changed`, changes.String())

		require.NotContains(t, written(t, r, report.Table).String(), "\x1b")
		require.NoError(t, xml.Unmarshal(written(t, r, report.JUnit).Bytes(), new(struct{})))
		rows, err := csv.NewReader(written(t, r, report.CSV)).ReadAll()
		require.NoError(t, err)
		require.Len(t, rows, 1+len(r.Runs))
		_, err = csv.NewReader(written(t, r, report.SummaryCSV)).ReadAll()
		require.NoError(t, err)
		html := written(t, r, func(w io.Writer, r *experiment.Report) error { return page.Write(w, r, page.Sources{}) })
		require.NotContains(t, html.String(), "<script")
	})
}
