package main

import (
	"bytes"
	_ "embed"
	"math"
	"slices"
	"strconv"
	"text/template"

	"github.com/ibfab/ibfab/cmd/internal/calibrate"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim/unit"
)

//go:embed page.tmpl
var pageTemplate string

// A row counts as a miss if the model is further off than this.
const missBound = 0.20

// summary stands for some rows in a table of the page.
type summary struct {
	Rows  int
	Sizes string
	// Median is of the errors without their signs. Worst has its sign.
	Median, Worst float64
}

// summarize takes the size and the error of each row, in order of size.
func summarize[R any](rows []R, of func(R) (bytes int64, miss float64)) summary {
	s, misses := summary{Rows: len(rows)}, []float64{}
	for i, r := range rows {
		bytes, miss := of(r)
		if misses = append(misses, math.Abs(miss)); math.Abs(miss) >= math.Abs(s.Worst) {
			s.Worst = miss
		}
		if text := unit.Size.Format(bytes); i == 0 {
			s.Sizes = text
		} else if i == len(rows)-1 {
			s.Sizes += " to " + text
		}
	}
	s.Median = calibrate.Quantile(median, misses)
	return s
}

// Model, Fitted and HeldOut summarize the curve's figures of those names.
func (c curve) Model() summary   { return c.summarize(func(r *row) float64 { return r.Model }) }
func (c curve) Fitted() summary  { return c.summarize(func(r *row) float64 { return r.Fitted }) }
func (c curve) HeldOut() summary { return c.summarize(func(r *row) float64 { return r.HeldOut }) }

func (c curve) summarize(figure func(*row) float64) summary {
	return summarize(c, func(r *row) (int64, float64) { return int64(r.Bytes), figure(r)/r.Measured - 1 })
}

func renderPage(rows []*row, collectives []*collectiveRow) ([]byte, error) {
	page, err := template.New("page").Funcs(template.FuncMap{
		"percent": report.Percent,
		"worst": func(miss float64) string {
			if math.Abs(miss) > missBound {
				return "**" + report.SignedPercent(miss) + "**"
			}
			return report.SignedPercent(miss)
		},
		"summaryOf": func(m *machine) summary {
			own := slices.DeleteFunc(slices.Clone(collectives), func(r *collectiveRow) bool { return r.Machine != m })
			return summarize(own, func(r *collectiveRow) (int64, float64) { return r.Bytes, r.Miss() })
		},
	}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = page.Execute(&text, struct {
		Rows, Misses []*row
		MissBound    float64
		Curves       []curve
		Verdicts     []verdict
		Series       []*series
		Models       []hca.Model

		Collectives []*collectiveRow
		Machines    []*machine
	}{
		rows, slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return math.Abs(r.Miss()) <= missBound }), missBound, curvesOf(rows),
		append(judge(rows), judgeCollectives(collectives)...), allSeries, hca.Models(), collectives, machines,
	})
	return text.Bytes(), err
}

func figure(value float64) string {
	return strconv.FormatFloat(value, 'f', max(0, min(2, 3-int(math.Log10(value)))), 64)
}
