package page_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The darkest colors of the two ramps.
const darkBlue, darkRed = "#08306b", "#7f0000"

// boxColors returns the color of each box of a picture of the fabric, by its label.
func boxColors(figure string) map[string]string {
	colors := make(map[string]string)
	for _, box := range captures(`(?s)<rect class=(.*?)</text>`, figure) {
		colors[box[strings.LastIndex(box, ">")+1:]] = captures(`fill="(.*?)"`, box)[0]
	}
	return colors
}

func TestAnIncastIsBusiestAtItsTargetAndWaitsAtItsSources(t *testing.T) {
	html, run := pageOf(t, `topology: {star: [a, b, c, sink]}
steps: [{id: s, do: stream, from: [a, b, c], to: sink, size: 64KiB, count: 50}]`)
	require.Len(t, run.Diagnosis, 1)
	assert.Less(t, strings.Index(html, "<h4>Diagnosis"), strings.Index(html, "<h3>"))
	assert.Regexp(t, `<td>switch-0\[4\]</td><td>sink\[1\]</td><td>named by the diagnosis</td><td class="number">9\.4\d MiB</td><td class="number">(99|100)%<`,
		html, "150 messages with their headers")
	assert.Equal(t, "switch-0[4] → sink", textsOf(html, "heat")[1])

	// Each source sends for a third of the time, and waits for the rest.
	const third, twoThirds, idle = "#9ecae1", "#d7301f", "#ffffff"
	assert.Subset(t, boxColors(figureOf(html, "load")), map[string]string{"switch-0": darkBlue, "a": third, "b": third, "c": third})
	assert.Subset(t, boxColors(figureOf(html, "waiting")), map[string]string{"sink": idle, "a": twoThirds, "b": twoThirds, "c": twoThirds})
}

// heightsOf returns the height of the time line's first area at each of its steps, as a share of the greatest, with their places from 0 to 1.
func heightsOf(html string) (places, heights []float64) {
	path := captures(`class="area" d="M(.*?)"`, html)[0]
	var left, bottom float64
	must(fmt.Sscanf(path, "%f %f", &left, &bottom))
	for _, step := range captures(`(H[\d.]+V[\d.]+)`, path) {
		var x, y float64
		must(fmt.Sscanf(step, "H%fV%f", &x, &y))
		places, heights = append(places, x-left), append(heights, bottom-y)
	}
	width, top := slices.Max(places), slices.Max(heights)
	for i := range places {
		places[i], heights[i] = places[i]/width, heights[i]/top
	}
	return places, heights
}

func TestTheTimeLineFallsWhileALinkIsNarrowed(t *testing.T) {
	html, _ := pageOf(t, twoHosts+`steps: [{id: s, do: stream, from: a, to: b, size: 64KiB, depth: 2, for: 2ms}]
faults: [{id: narrow, do: link_rate, node: b, link: 1xEDR, at: 500us, until: 1500us}]`)
	places, heights := heightsOf(html)
	heightAt := func(place float64) float64 { i, _ := slices.BinarySearch(places, place); return heights[i-1] }
	for place, want := range map[float64]float64{0.1: 1, 0.2: 1, 0.3: 0.25, 0.5: 0.25, 0.7: 0.25, 0.8: 1, 0.9: 1} {
		assert.InDelta(t, want, heightAt(place), 0.12, "at %v of the run", place)
	}
	assert.Subset(t, textsOf(html, "timeline"), []string{"s", "fault narrow", "1.0 ms"})
	assert.Contains(t, figureOf(html, "load"), `<g class="degraded"`)
	assert.NotContains(t, html, `<g class="dead"`)
}

func TestFaultsSweepsAndReroutesAreMarked(t *testing.T) {
	html, _ := pageOf(t, `topology: {leaf_spine: {leaves: 2, spines: 2, hosts: 2}}
subnet: {bring_up: sm}
steps: [{id: s, do: stream, pattern: shift, offset: 2, size: 4KiB, every: 10us, for: 4ms, timeout: 1ms}]
faults: [{id: cut, do: link_down, node: spine-0, port: 1, at: 500us}]`)
	assert.Subset(t, textsOf(html, "timeline"), []string{"fault cut", "links go down", "sweeps", "reroutes"})
	assert.Equal(t, 1, strings.Count(figureOf(html, "load"), `<title>`+captures(`<title>([^<]*: dead)</title>`, html)[0]))
	assert.Contains(t, figureOf(html, "heat"), `stroke-dasharray="1 3"`, "the dead link is hatched")
}

func TestEveryLinkOfADeadSwitchIsHatched(t *testing.T) {
	html, _ := pageOf(t, `topology: {leaf_spine: {leaves: 3, spines: 2}}
steps: [{id: s, do: stream, transport: ud, for: 20us}]
faults: [{id: crash, do: node_down, node: spine-0, at: 10us}]`)
	assert.Equal(t, 3, strings.Count(figureOf(html, "load"), ": dead</title>"))
	assert.GreaterOrEqual(t, strings.Count(figureOf(html, "heat"), `stroke-dasharray="1 3"`), 3)
}

func TestALinkThatIsDownFromTheStartIsHatched(t *testing.T) {
	html, _ := pageOf(t, `topology: {star: [a, b, c]}
steps: [{id: s, do: stream, from: a, to: b, for: 20us}]
faults: [{id: cut, do: link_down, node: c}]`)
	assert.Contains(t, figureOf(html, "heat"), `stroke-dasharray="1 3"`)
}

func TestLongMessagesAreNoSpikesAboveTheLinksRate(t *testing.T) {
	html, _ := pageOf(t, `topology: {star: [a, b, c, d, sink]}
steps: [{id: s, do: stream, from: [a, b, c, d], to: sink, size: 1MiB, count: 3}]`)
	assert.InDelta(t, 100, must(strconv.Atoi(captures(`>(\d+) Gb/s<`, figureOf(html, "timeline"))[0])), 15)
}

func TestATimeOutDoesNotFlattenTheTimeLine(t *testing.T) {
	html, _ := pageOf(t, twoHosts+`steps: [{id: s, do: rmpp, from: a, to: b, size: 100KiB}]
faults: [{id: lost, do: drop, match: {rmpp.type: ack, rmpp.seg: 193}, times: 1}]`)
	assert.Contains(t, figureOf(html, "timeline"), " for 2 s.")
	places, heights := heightsOf(html)
	sending := 0.0
	for i := range len(places) - 1 {
		if heights[i] > 0 {
			sending += places[i+1] - places[i]
		}
	}
	assert.Greater(t, sending, 0.6)
}

func TestStragglersAreNamed(t *testing.T) {
	const fabric = "topology: {leaf_spine: {leaves: 1, spines: 1, hosts: 16}}\n"
	const narrowed = "\nfaults: [{id: f, do: link_rate, node: ca.5, link: 1xEDR}]"
	for text, want := range map[string]string{
		`steps: [{id: s, do: stream, pattern: shift, count: 20}]`:                                                          `none of the 16 flows straggled`,
		`steps: [{id: s, do: stream, pattern: shift, count: 20}]` + narrowed:                                               `2 of 16 flows took over 25% longer .*: host-[45] \S+ → host-[56] \S+ \(.*\), host-[45] `,
		`steps: [{id: s, do: stream, pattern: shift, for: 200us, depth: 2}]` + narrowed:                                    `[23] of 16 flows got under 80% of the median throughput .*: host-[45] `,
		`steps: [{id: s, do: stream, pattern: uniform, size: 4KiB, count: 40, every: 5us}]`:                                `none of the 16 sources straggled`,
		`steps: [{id: s, do: collective, op: allreduce, size: 1MiB, compute: 100us}]`:                                      `none of the 16 ranks straggled`,
		`steps: [{id: s, do: collective, op: allreduce, size: 1MiB, compute: 100us, slow: ca.7, slow_by: 50us}]`:           `1 of 16 ranks computed .* of 100 µs: rank 7 on host-7 mlx5_0 \(150 µs\)\.`,
		`steps: [{id: s, do: collective, op: allreduce, size: 8MiB, compute: 100us, slow: ca.7, slow_by: 1us}]` + narrowed: `[23] of 16 ranks took longer to send .*: rank [45] on `,
	} {
		html, _ := pageOf(t, fabric+text)
		assert.Regexp(t, want, captures(`<p>(In step s, .*?)</p>`, html)[0], text)
		assert.Subset(t, figuresOf(html), []string{"stragglers", "spread"})
	}
}

func TestTheStepsMetricsAreATable(t *testing.T) {
	html, _ := pageOf(t, twoHosts+`steps: [{id: s, do: rmpp, from: a, to: b, size: 2160B}, {id: w, do: wait, for: 1ms}]`)
	assert.Contains(t, html, `<th>step</th><th class="number">s</th><th class="number">w</th>`)
	assert.Contains(t, html, `<td>segments</td><td class="number">10</td><td class="number">-</td>`)
}

func TestAPageDoesNotGrowWithTheRun(t *testing.T) {
	size := func(length string) int {
		html, _ := pageOf(t, `topology: {star: [a, b, c]}
subnet: {bring_up: sm, sweep_interval: 1ms}
steps: [{id: s, do: stream, from: [a, b], to: c, size: 4KiB, every: 20us, for: `+length+`, transport: ud}]
faults: [{id: noise, do: drop, match: {step: s}, rate: 5%}]`)
		return len(html)
	}
	short, long := size("128ms"), size("2048ms")
	assert.Less(t, long, short*11/10, "for 16 times the packets, drops and sweeps")
}

func TestThePageOf8192HostsIsSmall(t *testing.T) {
	t.Parallel()
	html, _ := pageOf(t, `topology: {fat_tree: 32}
steps: [{id: s, do: stream, pattern: permutation, size: 8KiB, count: 1}]`)
	assert.Subset(t, figuresOf(html), []string{"timeline", "heat", "load", "stragglers", "spread"})
	assert.Less(t, len(html), 1<<20)
}
