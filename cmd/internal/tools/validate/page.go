package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strconv"
	"text/template"

	"github.com/ibfab/ibfab/hca"
)

//go:embed page.tmpl
var pageTemplate string

// A row is marked as a miss if the model is further off than this.
const missBound = 0.20

func renderPage(rows []*row, collectives []*collectiveRow) ([]byte, error) {
	missed := func(r *row) bool { return math.Abs(r.Miss()) > missBound }
	page, err := template.New("page").Funcs(template.FuncMap{
		"size":   size,
		"missed": missed,
		"signed": func(fraction float64) string { return fmt.Sprintf("%+.1f%%", 100*fraction) },
		"figure": figure,
		"rowsOf": func(s *series) []*row { return selectRows(rows, func(r *row) bool { return r.series == s }) },
	}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = page.Execute(&text, struct {
		Rows, Misses []*row
		MissBound    float64
		Verdicts     []verdict
		Series       []*series
		Models       []hca.Model

		Collectives        []*collectiveRow
		CollectiveVerdicts []verdict
		Machines           []*machine
	}{rows, selectRows(rows, missed), missBound, judge(rows), allSeries, hca.Models(), collectives, judgeCollectives(collectives), machines})
	return text.Bytes(), err
}

func figure(value float64) string {
	return strconv.FormatFloat(value, 'f', max(0, min(2, 3-int(math.Log10(value)))), 64)
}

func selectRows(rows []*row, keep func(*row) bool) []*row {
	return slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return !keep(r) })
}
