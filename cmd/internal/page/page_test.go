package page_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/page"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// pageOf runs a scenario, with a recording of its first point.
func pageOf(t *testing.T, text string) (string, *scenarios.Result) {
	t.Helper()
	scenario := must(scenarios.Parse("s.yaml", []byte("version: 1\n"+text), scenarios.Options{}))
	sources := page.Sources{Descriptions: map[string]string{"s": scenario.Description()}, Recordings: map[int]*page.Recording{}}
	var runs []*scenarios.Result
	for i, point := range scenario.Points() {
		options := scenarios.RunOptions{Threads: 1, KeepSamples: true}
		if i == 0 {
			options.Attach = func(bed *testbed.Testbed) { sources.Recordings[0] = page.Record(bed.Fabric()) }
		}
		runs = append(runs, must(point.Run(t.Context(), options)))
		runs[i].Index = i
	}
	sources.Recordings[0].Finish()
	var html strings.Builder
	require.NoError(t, page.Write(&html, experiment.NewReport(runs, nil), sources))
	assert.NotRegexp(t, `NaN|[+-]Inf`, html.String())
	return html.String(), runs[0]
}

func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func figuresOf(html string) []string { return slices.Compact(captures(`<figure class="(.*?)"`, html)) }

func textsOf(html, kind string) []string {
	return captures(`>([^<>]+)</text>`, captures(`(?s)<figure class="`+kind+`">(.*?)</figure>`, html)[0])
}

const twoHosts = "topology: {star: [a, b]}\n"

func TestOnlyThePartsThatTheRunHas(t *testing.T) {
	for text, want := range map[string][]string{
		`steps: [{id: s, do: wait, for: 1us}]`:                                 {"topology"},
		`steps: [{id: s, do: rmpp, from: a, to: b, size: 1B}]`:                 {"sequence", "topology"},
		`steps: [{id: s, do: rmpp, from: a, to: b, size: 1MiB}]`:               {"segments", "close-up", "sequence", "topology"},
		`steps: [{id: s, do: pingpong, from: a, to: b, size: 8B, count: 1}]`:   {"latency", "topology"},
		`steps: [{id: s, do: stream, from: a, to: b, size: 4KiB, count: 200}]`: {"latency", "tail", "topology"},
		"sweep: {t: [1us, 1s]}\nsteps: [{id: s, do: wait, for: $t}]":           {"sweep", "topology"},
		"sweep: {seed: [1, 2]}\nsteps: [{id: s, do: wait, for: 1us}]":          {"topology"},
	} {
		html, _ := pageOf(t, twoHosts+text)
		assert.Equal(t, want, figuresOf(html), text)
	}
}

func TestChartShowsALostACKAndWhatFollows(t *testing.T) {
	html, _ := pageOf(t, twoHosts+`steps: [{id: s, do: rmpp, from: a, to: b, size: 100KiB}]
faults: [{id: lost, do: drop, match: {rmpp.type: ack, rmpp.seg: 129}, times: 1}]`)
	assert.Regexp(t, `\|DATA 129\|[^|]+\|ACK 129, window to 193, dropped by fault lost\|[^|]+\|time-out\|2\.000\d+ s\|DATA 66\|`, strings.Join(textsOf(html, "sequence"), "|"))
	assert.Subset(t, textsOf(html, "segments"), []string{"sent", "window", "time-out", "ACK dropped"})
}

// tally adds up the rows that a pattern fits, and the counts that folds give before a noun.
func tally(texts []string, row, noun string) (sum int) {
	for _, text := range texts {
		if regexp.MustCompile(row).MatchString(text) {
			sum++
		}
		for _, count := range captures(`([\d,]+) `+noun+`.* (in |at once)`, text) {
			sum += must(strconv.Atoi(strings.ReplaceAll(count, ",", "")))
		}
	}
	return sum
}

func TestALongLossyTransferIsFoldedWithoutLosingCount(t *testing.T) {
	html, run := pageOf(t, twoHosts+`nodes: [{firmware: mended}]
steps: [{id: s, do: rmpp, from: a, to: b, size: 8MiB, retries: 7}]
faults: [{id: noise, do: drop, match: {rmpp.type: data}, rate: 1%}]`)
	metric := func(name string) int { value, _ := run.Steps[0].Metric(name); return int(value) }
	require.Greater(t, metric("timeouts"), 170, "more than the chart has rows")
	texts := textsOf(html, "sequence")
	assert.Equal(t, metric("segments")+metric("retransmits"), tally(texts, `^DATA`, "DATA"))
	assert.Equal(t, metric("acks"), tally(texts, `^ACK`, "ACK"))
	assert.Equal(t, metric("timeouts"), tally(texts, `^time-out`, "time-out"))
	assert.EqualValues(t, run.Faults["noise"], tally(texts, `dropped by fault noise`, "drop"))
	assert.Less(t, len(texts), 2*170)
	assert.Less(t, len(html), 400<<10)
}

func TestTransfersToSeveralHostsAreToldApart(t *testing.T) {
	html, _ := pageOf(t, `topology: {fat_tree: 4}
subnet: {bring_up: sm}
steps: [{id: s, do: sa_query, from: [ca.1, ca.2, ca.3], record: node}]`)
	assert.Contains(t, html, "(transfer 1 of 3)")
	assert.Contains(t, textsOf(html, "sequence"), "subnet up")
}

func TestIncastIsBusiestAtItsTargetAndBlockedAtItsSources(t *testing.T) {
	html, _ := pageOf(t, `topology: {star: [a, b, c, sink]}
steps: [{id: s, do: stream, from: [a, b, c], to: sink, size: 64KiB, count: 50}]`)
	assert.Regexp(t, `<td>B1</td><td>switch-0\[4\]</td><td>sink\[1\]</td><td class="number">9\.4\d MiB<`, html, "150 messages with their headers")
	assert.ElementsMatch(t, []string{"a", "b", "c"}, captures(`<td>W[1-3]</td><td>(\w+)\[1\]`, html))
}

func TestAThousandHostsMakeASmallPage(t *testing.T) {
	html, _ := pageOf(t, `topology: {fat_tree: 16}
steps:
  - {id: load, do: stream, from: ca.*, to: ca.*, pattern: permutation, size: 4KiB, count: 4}
  - {id: ask, do: mad, from: ca.*, to: switch.first, class: perf, attr: class_port_info}`)
	assert.Contains(t, textsOf(html, "sequence"), "other nodes")
	assert.Regexp(t, `\d MADs[^<]* at once<`, html)
	assert.Less(t, len(html), 400<<10)
}

func TestALargeSweepListsItsFailuresFirst(t *testing.T) {
	times := make([]string, 300)
	for i := range times {
		times[i] = fmt.Sprint(i+1, "us")
	}
	html, _ := pageOf(t, twoHosts+"sweep: {t: ["+strings.Join(times, ",")+`]}
steps: [{id: s, do: wait, for: $t}]
expect: [{metric: duration, of: s, is: ..299us}]`)
	assert.Equal(t, "t=300us", captures(`<td>(t=\w+)</td>`, html)[0])
	assert.Contains(t, html, "100 more rows are left out")
	assert.Less(t, len(textsOf(html, "sweep")), 20)
}

func TestASweepIsPlottedInRisingOrderBelowItsFailures(t *testing.T) {
	html, _ := pageOf(t, twoHosts+`sweep: {size: [64KiB, 256B, 4KiB]}
steps: [{id: s, do: stream, from: a, to: b, size: $size, count: 20}]
expect: [{metric: bytes, of: s, is: ..1MiB}]`)
	assert.Contains(t, strings.Join(textsOf(html, "sweep"), " "), "256B 4KiB 64KiB")
	assert.Less(t, strings.Index(html, "All runs"), strings.Index(html, "<figure"))
	assert.Regexp(t, `Of the \d+ metrics that change, 8 are plotted`, html)
}

func TestASweepOfSeedsAloneShowsItsSummary(t *testing.T) {
	html, _ := pageOf(t, twoHosts+`sweep: {seed: [1, 2, 3]}
steps: [{id: s, do: rmpp, from: a, to: b, size: 20KiB}]
faults: [{id: echo, do: duplicate, match: {}, rate: 20%}]`)
	assert.Contains(t, html, "<details open><summary>Summary over seeds")
}

func TestACloseUpStartsWithTheWindowThatWasOpen(t *testing.T) {
	html, _ := pageOf(t, twoHosts+`steps: [{id: s, do: rmpp, from: a, to: b, size: 1MiB}]`)
	closeUp := captures(`(?s)<figure class="close-up">(.*?)</figure>`, html)[0]
	start := func(color string) string {
		return slices.MaxFunc(captures(`<path d="(M[^"]*)" style="fill:none;stroke:`+color, closeUp), func(a, b string) int { return len(a) - len(b) })
	}
	window, _, _ := strings.Cut(start("#009E73"), ",")
	sent, _, _ := strings.Cut(start("#0072B2"), ",")
	assert.Equal(t, sent, window)
}
