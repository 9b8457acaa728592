package scenarios

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/ordered"
	"github.com/ibfab/ibfab/scenarios/internal/director"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

const referencePage = "../docs/scenarios.md"

var generatedPart = regexp.MustCompile(`(?s)<!-- begin (\w+) -->\n.*?<!-- end -->`)

// TestReferencePage keeps the page's tables what the loader's own declarations say.
func TestReferencePage(t *testing.T) {
	page, err := os.ReadFile(referencePage)
	require.NoError(t, err)
	parts := referenceParts()
	want := generatedPart.ReplaceAllStringFunc(string(page), func(old string) string {
		name := generatedPart.FindStringSubmatch(old)[1]
		require.Contains(t, parts, name)
		defer delete(parts, name)
		return "<!-- begin " + name + " -->\n" + strings.TrimSpace(parts[name]) + "\n<!-- end -->"
	})
	assert.Empty(t, parts, "the page has no place for these")
	CheckGolden(t, referencePage, want)
}

func referenceParts() map[string]string {
	p := director.Blank()
	top := p.Keys()
	shapeOf := func(name string) spec.Shape {
		shape := top[slices.Index(top.Names(), name)].Shape
		if shape.Item != nil {
			return *shape.Item
		}
		return shape
	}
	var bringUps, forms [][]string
	for _, b := range ordered.Values(steps.BringUps) {
		bringUps = append(bringUps, []string{code(b.Name), b.Help})
	}
	for _, form := range p.Expectations.Forms() {
		forms = append(forms, []string{code(form.Key), codes(form.New().Keys(p.Setup).Names()[1:]), form.Help})
	}
	var nodeMetrics []*steps.Metric
	for _, m := range steps.NodeMetrics() {
		nodeMetrics = append(nodeMetrics, &m.Metric)
	}
	lane := new(steps.Lane).Keys(p.Setup)
	return map[string]string{
		"top":         keyTable(top, false),
		"topology":    keyTable(shapeOf("topology").Keys(), true),
		"nodes":       keyTable(shapeOf("nodes").Keys(), false),
		"subnet":      keyTable(shapeOf("subnet").Keys(), true),
		"bringups":    table([]string{"`bring_up`", "Meaning"}, bringUps),
		"step":        keyTable(shapeOf("steps").Keys(), false),
		"lane":        keyTable(lane, false),
		"steps":       stepSections(p, lane),
		"latency":     metricTable(steps.Latency),
		"matcher":     keyTable(p.Matchers.Type().Shape.Keys(), false),
		"fault":       keyTable(shapeOf("faults").Keys(), false),
		"faults":      faultSections(shapeOf("faults").Variants()),
		"forms":       table([]string{"Form", "Further keys", "Holds when"}, forms),
		"expectation": keyTable(shapeOf("expect").Keys(), false),
		"nodemetrics": metricTable(nodeMetrics),
	}
}

func stepSections(p *director.Setup, lane spec.Keys) string {
	var text strings.Builder
	for _, kind := range steps.Kinds() {
		keys := kind.New().Keys(p.Setup)
		if sends := slices.Contains(keys.Names(), "sl"); sends {
			keys = slices.DeleteFunc(keys, func(k spec.Key) bool { return slices.Contains(lane.Names(), k.Name) })
		}
		fmt.Fprintf(&text, "### `%s`\n\n%s\n\n%s\n", kind.Name, kind.Help, keyTable(keys, true))
		metrics := slices.DeleteFunc(slices.Clone(kind.Metrics), func(m *steps.Metric) bool { return slices.Contains(steps.Latency, m) })
		if len(metrics) < len(kind.Metrics) {
			metrics = append(metrics, &steps.Metric{Name: "latency.*", Unit: steps.LatencyMin.Unit, Help: "See above."})
		}
		if len(metrics) > 0 {
			text.WriteString(metricTable(metrics) + "\n")
		}
	}
	return text.String()
}

// faultSections gives each key once, with the kinds of fault that have it.
func faultSections(variants []spec.Variant) string {
	var kinds, keys [][]string
	for _, variant := range variants {
		kinds = append(kinds, []string{code(variant.Name), variant.Help})
		for _, row := range keyRows("", variant.Keys, false) {
			i := slices.IndexFunc(keys, func(known []string) bool { return slices.Equal(known[:len(row)], row) })
			if i < 0 {
				keys = append(keys, append(row, code(variant.Name)))
			} else {
				keys[i][len(row)] += ", " + code(variant.Name)
			}
		}
	}
	return table([]string{"`do`", "Meaning"}, kinds) + "\n" + table([]string{"Key", "Value", "Default", "Meaning", "For"}, keys)
}

func keyTable(keys spec.Keys, nested bool) string {
	header, rows := []string{"Key", "Value", "Default", "Meaning"}, keyRows("", keys, nested)
	if !slices.ContainsFunc(keys, func(k spec.Key) bool { return k.Usual != "" }) {
		header = slices.Delete(header, 2, 3)
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 2, 3)
		}
	}
	return table(header, rows)
}

func keyRows(prefix string, keys spec.Keys, nested bool) (rows [][]string) {
	for _, key := range keys {
		rows = append(rows, []string{code(prefix + key.Name), key.Shape.Name, key.Usual, key.Help})
		if nested && key.Shape.Keys != nil {
			rows = append(rows, keyRows(prefix+key.Name+": ", key.Shape.Keys(), true)...)
		}
	}
	return rows
}

func metricTable(metrics []*steps.Metric) string {
	var rows [][]string
	for _, m := range metrics {
		value := "a list"
		if m.Unit != nil {
			value = m.Unit.Name
		}
		rows = append(rows, []string{code(m.Name), value, m.Help})
	}
	return table([]string{"Metric", "Value", "Meaning"}, rows)
}

func table(header []string, rows [][]string) string {
	text := "| " + strings.Join(header, " | ") + " |\n" + strings.Repeat("|---", len(header)) + "|\n"
	for _, row := range rows {
		text += "| " + strings.Join(row, " | ") + " |\n"
	}
	return text
}

func code(word string) string { return "`" + word + "`" }

func codes(words []string) string {
	for i, word := range words {
		words[i] = code(word)
	}
	return strings.Join(words, ", ")
}
