package console

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

const net = `Hca 1 "a"
[1] "s 1"[1] # "s 1" lid 0 4xQDR

Hca 2 "b"
[1] "s2"[1] # "s2" lid 0 4xQDR

Switch 4 "s 1"
[1] "a"[1] # "a" lid 0 4xQDR
[2] "s2"[2] # "s2" lid 0 4xQDR

Switch 4 "s2"
[1] "b"[1] # "b" lid 0 4xQDR
[2] "s 1"[2] # "s 1" lid 0 4xQDR

`

// idleHost has no programs and no scenario.
type idleHost struct{ bed *testbed.Testbed }

func (idleHost) Attached() []Client              { return nil }
func (idleHost) Disconnect(Client)               {}
func (idleHost) ArmFault(string) (func(), error) { return nil, errors.New("no scenario") }
func (idleHost) Quit()                           {}

func (h idleHost) SetPower(node topo.NodeIndex, on bool) { h.bed.Fabric().SetPower(node, on) }

// rig is a console and the testbed that it controls.
type rig struct {
	*Console
	bed *testbed.Testbed
}

func newConsole(tb testing.TB) rig {
	tb.Helper()
	topology, err := topo.Read("net", strings.NewReader(net))
	require.NoError(tb, err)
	bed, err := testbed.New(topology, testbed.Options{})
	require.NoError(tb, err)
	return rig{New(bed, idleHost{bed}), bed}
}

func run(t *testing.T, c rig, lines ...string) (output string) {
	t.Helper()
	for _, line := range lines {
		text, _, err := c.Execute(line)
		require.NoError(t, err, line)
		output += text
	}
	return output
}

// Left out are the lines of time and of switch capacities, port 0, and the rates of ports that have never had a cable.
var incomparable = regexp.MustCompile(`(?m)sim> |^# Net status.*\n|^#\tlinearcap.*\n|^.*"Sma Port".*\n| +\d+x +[\d.]+G( Down)`)

func TestTheSameScriptPrintsWhatIbsimPrints(t *testing.T) {
	script := []string{
		`Dump`, `Unlink "s 1"[2]`, `dump "s2"`, `ReLink "s2"[2]`, `UNLINK "s2"`, `Dump`, `relink "s2"`, `Dump`,
		`Unlink "a"[1]`, `Unlink "b"`, `link "a"[1] "s2"[1]`, `Link "b"[1] "s 1"[1]`, `Dump`,
		`Error "s2"[2] 50`, `Error "a" 0x10 17`, `Guid "b" 0x1234`, `Baselid "b"[1] 8 2`, `Dump "b"`, `Dump "s2"`,
		`Clear "b"[1]`, `Dump "b"`, `Start network`, `Verbose`,
		`PerformanceSet "s2"[1] PortCounters.LinkDownedCounter=300`, `PerformanceSet "a"[1] portcountersextended.PortMultiCastRcvPkts=0x10`,
		`PerformanceSet "s2"[1] PortRcvErrorDetails.PortLoopingErrors=7`, `Attached`, `Quit`,
	}
	file := filepath.Join(t.TempDir(), "net")
	require.NoError(t, os.WriteFile(file, []byte(net), 0o600))
	ibsim := exec.CommandContext(t.Context(), testenv.Program(t, "ibsim", "ibsim-utils"), "-s", file)
	ibsim.Env = append(os.Environ(), fmt.Sprint("IBSIM_SOCKNAME=console", os.Getpid()))
	ibsim.Stdin = strings.NewReader(strings.Join(script, "\n") + "\n")
	output, err := ibsim.Output()
	require.NoError(t, err)
	_, want, _ := strings.Cut(string(output), "sim> ")

	trimmed := func(text string) string {
		return incomparable.ReplaceAllString(strings.ReplaceAll(text, "sim> ", ""), "$1")
	}
	assert.Equal(t, trimmed(want), trimmed(run(t, newConsole(t), script...)))
}

func TestRouteFollowsTheTables(t *testing.T) {
	c := newConsole(t)
	require.NoError(t, c.bed.BringUp())
	lid := func(node topo.NodeIndex) wire.LID { return c.bed.LID(c.bed.EndPort(node)) }
	a, b, s2 := lid(0), lid(1), lid(3)
	assert.Equal(t, fmt.Sprintf(`From node "a" port 1 lid %d
[1] -> "s 1"[1]
[2] -> "s2"[2]
[1] -> "b"[1]
To node "b" port 1 lid %d
`, a, b), run(t, c, fmt.Sprint("Route ", a, b)))
	assert.Contains(t, run(t, c, fmt.Sprint("route ", a, s2)), `To node "s2" port 2`)

	failure := func() error { _, _, err := c.Execute(fmt.Sprint("Route ", a, b)); return err }
	table := c.nodes.SMA(3).Forwarding()
	table[b] = 2
	require.ErrorContains(t, failure(), "goes round in a circle")
	table[b] = wire.NoPort
	require.ErrorContains(t, failure(), `"s2" has no route`)
	run(t, c, "link_down s2[2]")
	require.ErrorContains(t, failure(), `leaves by "s 1"[2], whose state is down`)
}

func TestCablesChange(t *testing.T) {
	c := newConsole(t)
	port := c.fabric.Port(topo.Endpoint{Node: 1, Port: 1})
	run(t, c, "link_rate b 1xSDR", "link_down b", "link_up s2[1]")
	assert.Equal(t, "1xSDR", port.Rate().String())
	assert.Equal(t, "\"b\"[1] LinkDownedCounter=1\n", run(t, c, "Counters b"))
	run(t, c, "node_down s2")
	assert.Equal(t, wire.PortDown, port.State())
	run(t, c, "node_up s2", "Unlink b[1]", "Link b[1] s2[4] 4xHDR")
	assert.Equal(t, wire.PortInit, port.State())
	assert.Equal(t, "4xHDR", port.Rate().String())
	assert.Contains(t, run(t, c, "Dump b"), `"s2"[4]`)
}

func TestErrorsLoseTheirShareOfExchanges(t *testing.T) {
	const exchanges = 4000
	// A request and its response have 2*290*8 bits, so 1 - (1 - 5e-5)^4640 of the exchanges meet a bit error.
	for command, share := range map[string]float64{"Error s2[2] 30": 1 - 0.7*0.7, "bit_errors s2[2] 5e-5": 0.207, "Error b 30 0x11": 0.3, "Error s2 30 0x11": 0} {
		c := newConsole(t)
		require.NoError(t, c.bed.BringUp())
		agent, err := c.bed.MAD(c.bed.EndPort(0)).Register(mad.Registration{QP: wire.QP0})
		require.NoError(t, err)
		lost := func() (lost int) {
			for tid := range uint32(exchanges) {
				m := wire.NewMAD(wire.MADHeader{
					Class: wire.ClassSubn, Method: wire.MethodGet, TID: agent.TID(tid), Attribute: wire.AttrNodeInfo,
				})
				_, err := agent.Send(&m, mad.SendOptions{To: mad.Address{LID: c.bed.LID(c.bed.EndPort(1))}, Timeout: sim.Millisecond, Done: func(r mad.Result) {
					if r.Status != mad.OK {
						lost++
					}
				}})
				require.NoError(t, err)
				c.bed.RunFor(2 * sim.Millisecond)
			}
			return lost
		}
		run(t, c, command)
		assert.InDelta(t, share*exchanges, lost(), 4*math.Sqrt(exchanges*share*(1-share)), command)
		run(t, c, strings.Join(strings.Fields(command)[:2], " ")+" 0")
		assert.Zero(t, lost(), command)
	}
}

// The widths are those of the specification's tables.
func TestASetCounterStopsAtWhatItsFieldHolds(t *testing.T) {
	for field, want := range map[string]string{
		"PortCounters.LocalLinkIntegrityErrors":          "15",
		"PortCounters.LinkDownedCounter":                 "255",
		"PortCounters.VL15Dropped":                       "65535",
		"PortCounters.PortXmitWait":                      "4294967295",
		"PortCountersExtended.PortUnicastRcvPkts":        "1099511627776",
		"PortRcvErrorDetails.PortLoopingErrors":          "65535",
		"PortXmitDiscardDetails.PortNeighborMTUDiscards": "65535",
	} {
		assert.Equal(t, "a[1] "+field+" has been set to "+want+"\n", run(t, newConsole(t), "PerformanceSet a[1] "+field+"=0x10000000000"))
	}
}

func TestWaitTakesSecondsOrATime(t *testing.T) {
	for line, want := range map[string]sim.Duration{"Wait 2": 2 * sim.Second, "WAIT 0.5": 500 * sim.Millisecond, "wait 10us # comment": 10 * sim.Microsecond} {
		_, wait, err := newConsole(t).Execute(line)
		require.NoError(t, err)
		assert.Equal(t, want, wait)
	}
}

var mistakes = map[string]string{
	`Unlnk "a"`:                            `"Unlnk" is not a command; did you mean Unlink?`,
	`Unlink`:                               `Unlink: a node is missing; write Unlink NODE|PORT`,
	`Unlink "a`:                            `a quote is not closed`,
	`Unlink "a"[1`:                         `a bracket is not closed`,
	`Unlink "a"[2]`:                        `"2" is not a port of "a" from 1 to 1`,
	`Unlink "a" "b"`:                       `one argument too many`,
	`Unlink "nobody"`:                      `nobody`,
	`Unlink b[2]`:                          `"b"[2] is not linked`,
	`ReLink a[1]`:                          `has no cable that was pulled out`,
	`Link a[1] b[2]`:                       `"a"[1] is linked to "s 1"[1]; Unlink it first`,
	`Link b[2] b[2]`:                       `no cable can join`,
	`Link b[2] s2[0]`:                      `no cable can join`,
	`Link b[2] s2`:                         `a port of "s2" is missing`,
	`Link b[2] s2[3] fast`:                 `not a link rate`,
	`Error a 101`:                          `"101" is not a percentage from 0 to 100`,
	`Baselid s2[1] 5`:                      `write "s2"[0]`,
	`Baselid a[1] 0xc000`:                  `not a LID`,
	`Baselid a[1] 010`:                     `leading zero`,
	`Error a 1_0`:                          `not a percentage`,
	`Route 1 2`:                            `no port has LID 1`,
	`Wait -1`:                              `not a number of seconds`,
	`X 0`:                                  `there is no client 0`,
	`Undo 1`:                               `there is no fault 1`,
	`bit_errors b[2] 1e-9`:                 `has no cable`,
	`bit_errors a 2`:                       `from 0 to 1`,
	`node_up a`:                            `is not down`,
	`node_down a[1]`:                       `a whole node`,
	`PerformanceSet a[1] PortCounters.X`:   `= is missing`,
	`PerformanceSet a[1] PortVLOpData.X=1`: `is not simulated`,
	`PerformanceSet a[1] PortCounters.SymbolErrorCountr=1`:    `SymbolErrorCounter`,
	`PerformanceSet a[1] PortCounters.PortUnicastRcvPkts=1`:   `has no field`,
	`PerformanceSet a[1] PortRcvErrorDetails.PortRcvErrors=1`: `has no field`,
}

func TestAMistakeIsExplainedAndChangesNothing(t *testing.T) {
	c := newConsole(t)
	before := run(t, c, "Dump")
	for line, want := range mistakes {
		_, _, err := c.Execute(line)
		require.ErrorContains(t, err, want, line)
	}
	assert.Equal(t, before, run(t, c, "Dump"))
}

func FuzzExecute(f *testing.F) {
	for line := range mistakes {
		f.Add("Unlink s2\n" + line + "\nLink a[1] b[2]\nError s2 5\nClear b\nGuid s2[1] 5\nDump")
	}
	f.Add(`Baselid a[1] 9 2
Route 9 2
link_rate b 1xSDR
bit_errors s2 1e-3
Error "s 1"[1] 50 0x11
node_down s2
Link b[2] s2[3] 12xNDR
node_up s2
ReLink s2
PerformanceSet s2[0] PortCountersExtended.PortXmitData=7
Counters s2
Wait 1ms # comment
Fault {}
Verbose 2
Dump s2`)
	f.Fuzz(func(t *testing.T, script string) {
		c := newConsole(t)
		require.NoError(t, c.bed.BringUp())
		for line := range strings.Lines(script) {
			before := run(t, c, "Dump")
			if _, _, err := c.Execute(line); err != nil {
				require.Equal(t, before, run(t, c, "Dump"), "a line with a mistake changes nothing")
			}
			c.bed.RunFor(sim.Millisecond)
		}
		c.fabric.Check()
	})
}

func TestScriptGoesOnPastMistakesAndSaysWhereTheyAre(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("outer", []byte("\ufeff# first\r\n\r\n! inner\r\n!missing\r\nQuit\r\n# never\r\n"), 0o600))
	require.NoError(t, os.WriteFile("inner", []byte("Unlink\n# second"), 0o600))
	require.NoError(t, os.WriteFile("circle", []byte("!circle\n!circle\n"), 0o600))
	c, output := newConsole(t), ""
	execute := func(line string) error {
		text, _, err := c.Execute(line)
		output += text
		return err
	}
	err := Script("!outer", execute)
	assert.Equal(t, "# first\n# second\nExiting network simulator.\n", output)
	require.ErrorContains(t, err, "inner:1: Unlink: a node is missing")
	require.ErrorContains(t, err, "missing")
	require.ErrorContains(t, Script("!circle", execute), "circle:1: circle runs itself")
}
