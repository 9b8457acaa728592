package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/scenarios"
)

type junitTally struct {
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Errors   int          `xml:"errors,attr"`
	Skipped  int          `xml:"skipped,attr"`
	Time     junitSeconds `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitTally
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitTally
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Time    junitSeconds `xml:"time,attr"`
	Failure *junitNote   `xml:"failure"`
	Error   *junitNote   `xml:"error"`
	Skipped *junitNote   `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junitSeconds is written without an exponent, which some readers refuse.
type junitSeconds float64

func (s junitSeconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(s)), nil }

// JUnit writes a report for CI servers: a suite for each scenario, with a case for each run.
func JUnit(w io.Writer, r *experiment.Report) error {
	document := junitSuites{Name: "ibfab"}
	add := func(name string, cases ...junitCase) {
		suite := junitSuite{Name: name, Cases: cases}
		for _, c := range cases {
			suite.count(c)
			document.count(c)
		}
		document.Suites = append(document.Suites, suite)
	}
	for _, runs := range RunsByScenario(r.Runs) {
		cases := make([]junitCase, len(runs))
		for i, run := range runs {
			cases[i] = newJUnitCase(run)
		}
		add(Plain(runs[0].Scenario), cases...)
	}
	if r.Partial { // The runs that never began would otherwise leave the file green.
		add("ibfab", junitCase{Name: "all runs end", Class: "ibfab", Error: &junitNote{Message: "interrupted; the result is partial"}})
	}
	text, err := xml.MarshalIndent(document, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

func newJUnitCase(run *scenarios.Result) junitCase {
	c := junitCase{Name: Plain(run.Title()), Class: Plain(run.Scenario), Time: junitSeconds(run.Host.Wall)}
	switch failures := run.Failures(); {
	case run.Error != "":
		first, _, _ := strings.Cut(run.Error, "\n")
		c.Error = &junitNote{Plain(first), Explain(run)}
	case run.Partial:
		c.Skipped = &junitNote{Message: "interrupted"}
	case len(failures) > 0:
		c.Failure = &junitNote{fmt.Sprintf("expected %s, seen %s", describe(failures[0]), Plain(failures[0].Seen)), Explain(run)}
	}
	for _, v := range run.Expectations {
		if v.Passed {
			c.Output += verdictLine(v)
		}
	}
	return c
}

func (t *junitTally) count(c junitCase) {
	t.Tests++
	t.Time += c.Time
	switch {
	case c.Failure != nil:
		t.Failures++
	case c.Error != nil:
		t.Errors++
	case c.Skipped != nil:
		t.Skipped++
	}
}
