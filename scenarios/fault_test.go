package scenarios_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibfab/ibfab/scenarios"
)

// probes sends ten requests, one each millisecond, and none again.
const probes = pair + `steps:
  - {id: probe, do: mad, from: a, to: b, class: subn, attr: node_info, count: 10, every: 1ms, timeout: 500us, retries: 0}
`

const mayTimeOut = "  - {metric: status, of: probe, is: [ok, timeout]}\n"

func TestFaults(t *testing.T) {
	for name, tc := range map[string]struct{ faults, expect string }{
		"skip and times": {`{id: f, do: drop, match: {node: a}, skip: 2, times: 3}`, `
  - {metric: responses, of: probe, is: 7}
  - {count: {event: drop, fault: f, reason: fault, time: 2ms..4.5ms}, is: 3}`},
		"counts are per node": {`{id: f, do: drop, times: 1}`, `
  - {count: {event: drop, node: a}, is: 1}
  - {count: {event: drop, node: b}, is: 1}`},
		"at a switch": {`{id: f, do: drop, match: {node: switch.first, port: 2}, times: 4}`, `
  - {count: {event: drop, node: switch.first, step: probe}, is: 4}`},
		"at and until": {`{id: f, do: drop, at: 2ms, until: 5ms}`, `
  - {metric: responses, of: probe, is: 7}`},
		"by time and step": {`{id: f, do: drop, match: {step: probe, mad.method: get_resp, time: [..1ms, 8ms..]}}`, `
  - {metric: responses, of: probe, is: 7}`},
		"a rate need not act": {`{id: f, do: drop, rate: 0%}`, `
  - {metric: responses, of: probe, is: 10}`},
		"corrupt": {`{id: f, do: corrupt, match: {node: a}, times: 1}`, `
  - {count: {event: drop}, is: 1}
  - {count: {event: drop, reason: bad_crc, fault: f}, is: 1}`},
		"duplicate": {`{id: f, do: duplicate, match: {node: a}}`, `
  - {count: {event: rx, node: b}, is: 20}`},
		"delay": {`{id: f, do: delay, by: 100us, match: {node: a}, times: 1}`, `
  - {metric: latency.max, of: probe, is: 100us..150us}
  - {metric: latency.p50, of: probe, is: ..50us}`},
		"rewrite": {`{id: f, do: rewrite, match: {node: a}, set: {mad.attr: node_description}, times: 2}`, `
  - {count: {event: rx, node: b, mad.attr: 0x10}, is: 2}`},
		"link down at both ends": {`{id: f, do: link_down, node: b, at: 2.5ms}`, `
  - {metric: responses, of: probe, is: 3}
  - {count: {event: port_state, state: down, node: [b, switch.first], time: 2.5ms}, is: 2}`},
		"link down from power-on": {`{id: f, do: link_down, node: b, until: 4.5ms}`, `
  - {metric: responses, of: probe, is: 5}`},
		"link up": {`{id: f, do: link_down, node: b, at: 2.5ms}, {id: g, do: link_up, node: switch.first, port: 2, at: 4.5ms}`, `
  - {metric: responses, of: probe, is: 8}`},
		"outages overlap": {`{id: f, do: link_down, node: b, at: 0.5ms, until: 3.5ms}, {id: g, do: link_down, node: b, at: 2.5ms, until: 6.5ms}`, `
  - {metric: responses, of: probe, is: 4}`},
		"a mending outlasts the cut": {`{id: f, do: link_down, node: b, at: 0.5ms, until: 3.5ms}, {id: g, do: link_up, node: b, at: 1.5ms, until: 5.5ms}`, `
  - {metric: responses, of: probe, is: 9}`},
		"a cut outlasts the mending": {`{id: f, do: link_down, node: b, at: 0.5ms}, {id: g, do: link_up, node: b, at: 1.5ms, until: 5.5ms}`, `
  - {metric: responses, of: probe, is: 5}`},
		"the end of a mended cut leaves a later one": {`{id: f, do: link_down, node: b, at: 0.5ms, until: 5.5ms}, {id: g, do: link_up, node: b, at: 1.5ms},
  {id: h, do: link_down, node: b, at: 3.5ms}`, `
  - {metric: responses, of: probe, is: 3}`},
		"node down and up": {`{id: f, do: node_down, node: switch.first, at: 2.5ms}, {id: g, do: node_up, node: switch.first, at: 4.5ms}`, `
  - {metric: responses, of: probe, is: 8}
  - {count: {event: port_state, state: down}, is: 4}`},
		"stall": {`{id: f, do: stall, node: b, at: 0.9ms, until: 1.3ms}`, `
  - {metric: latency.max, of: probe, is: 300us..350us}
  - {count: {event: port_state}, is: 0}`},
		"bit errors": {`{id: f, do: bit_errors, node: a, rate: 0.5, until: 2.5ms}`, `
  - {count: {event: drop, reason: bad_crc, fault: f}, is: 3}`},
		// A MAD's 290 bytes take 1.16 us at 2 Gb/s, each way.
		"link rate": {`{id: f, do: link_rate, node: a, link: 1xSDR, at: 4.5ms}`, `
  - {metric: latency.stdev, of: probe, is: 1.1us..1.2us}`},
	} {
		t.Run(name, func(t *testing.T) {
			requirePassed(t, run(t, probes+"faults: ["+tc.faults+"]\nexpect:"+tc.expect+"\n"+mayTimeOut))
		})
	}
}

// The fault that began last gives the rate, and once all are undone the link is as it was.
func TestChangesOfRateOverlap(t *testing.T) {
	latencies := func(faults string) (seconds []float64) {
		result := run(t, pair+`steps:
  - {id: both, do: mad, from: a, to: b, at: 2.5ms}
  - {id: later, do: mad, from: a, to: b, at: 3.5ms}
  - {id: none, do: mad, from: a, to: b, at: 4.5ms}
faults: [`+faults+"]")
		for _, step := range result.Steps {
			latency, _ := step.Metric("latency.max")
			seconds = append(seconds, latency)
		}
		return seconds
	}
	const later = "{id: g, do: link_rate, node: switch.first, port: 1, link: 1xSDR, at: 2ms, until: 4ms}"
	assert.Equal(t, latencies(later), latencies("{id: f, do: link_rate, node: a, link: 4xSDR, at: 1ms, until: 3ms}, "+later))
}

func TestAFaultThatMissesFailsTheRun(t *testing.T) {
	for _, fault := range []string{
		"{id: miss, do: drop, match: {rmpp.seg: 48}}",
		"{id: miss, do: drop, skip: 47}",
		"{id: miss, do: drop, at: 1s}",
		"{id: miss, do: link_up, node: a}",
		"{id: miss, do: node_down, node: a, at: 2h}",
	} {
		result := run(t, pair+bulk+"faults: ["+fault+"]")
		assert.Equal(t, "fault miss to act", onlyFailure(t, result).Text, fault)
		assert.Equal(t, map[string]uint64{"miss": 0}, result.Faults)
	}
}

func TestTheSeedDecidesTheDraws(t *testing.T) {
	const lossy = probes + "faults: [{id: f, do: drop, rate: 50%}]\nexpect:\n" + mayTimeOut
	runs := runAll(t, parse(t, lossy+"sweep: {seed: [5, 6]}", scenarios.Options{}), scenarios.RunOptions{}).Runs
	assert.NotEqual(t, runs[0].Digest, runs[1].Digest)
	assert.Equal(t, runs[1].Digest, run(t, lossy+"seed: 6").Digest)
}
