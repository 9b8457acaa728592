package report_test

import (
	"bytes"
	"encoding/xml"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/scenarios"
)

func TestJUnitCountsEachOutcomeAndSurvivesAnyText(t *testing.T) {
	const odd = "<a & \"b\"> ]]> \x1b[2J \uffff"
	var text bytes.Buffer
	require.NoError(t, report.JUnit(&text, experiment.NewReport([]*scenarios.Result{
		{Scenario: odd},
		{Scenario: odd, Expectations: []scenarios.Verdict{{Text: odd, Seen: odd, Around: []string{odd}}}, Replay: "ibfab run x"},
		{Scenario: "other", Error: "a credit is missing"},
		{Scenario: "other", Partial: true},
	}, nil)))

	var read struct {
		Tests    int      `xml:"tests,attr"`
		Failures int      `xml:"failures,attr"`
		Errors   int      `xml:"errors,attr"`
		Skipped  int      `xml:"skipped,attr"`
		Texts    []string `xml:"testsuite>testcase>failure"`
	}
	require.NoError(t, xml.Unmarshal(text.Bytes(), &read))
	// The interruption is an error of its own, so that no CI server takes the file for a success.
	assert.Equal(t, []int{5, 1, 2, 1}, []int{read.Tests, read.Failures, read.Errors, read.Skipped})
	require.Len(t, read.Texts, 1)
	assert.Contains(t, read.Texts[0], `<a & "b"> ]]> \x1b[2J`)
	assert.Contains(t, read.Texts[0], "replay:  ibfab run x")
}
