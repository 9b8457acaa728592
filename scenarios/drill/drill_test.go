package drill_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios/drill"
)

func transcribe(text string) (string, error) {
	d, err := drill.Read("test.drill", strings.NewReader(text))
	if err != nil {
		return "", err
	}
	var transcript strings.Builder
	err = d.Run(&transcript)
	return transcript.String(), err
}

func drillsIn(tb testing.TB, folder string) []string {
	tb.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*", "*.drill"))
	require.NoError(tb, err)
	require.GreaterOrEqual(tb, len(paths), 95)
	return paths
}

var outputs = regexp.MustCompile(`(?m)^>.*\n`)

func checkDrills(t *testing.T, folder string) {
	t.Helper()
	for _, path := range drillsIn(t, folder) {
		t.Run(strings.TrimPrefix(path, folder+string(filepath.Separator)), func(t *testing.T) {
			recorded, err := os.ReadFile(path)
			require.NoError(t, err)
			transcript, err := transcribe(outputs.ReplaceAllString(string(recorded), ""))
			require.NoError(t, err)
			assert.Equal(t, string(recorded), transcript)
		})
	}
}

func TestRecordedDrills(t *testing.T) { checkDrills(t, "testdata") }

func TestSharedDrills(t *testing.T) { checkDrills(t, testenv.Shared(t, "drills")) }

func TestMistakesNameLineCauseAndRemedy(t *testing.T) {
	const agent, file = "0 register agent=a\n", "0 open file=f\n0 register agent=a file=f\n"
	for text, want := range map[string]string{
		"# Only a comment.\n":     `test.drill: the drill has no input`,
		"\nsoon wait":             `:2: "soon" is not a time`,
		" > 0 tx":                 `:1: ">" is not a time`,
		"5 wait\n> 5 x\n4 wait":   `:3: time goes back from 5 to 4`,
		"86400000 wait\n+1 wait":  `:2: the time is 86400001 ms`,
		"7":                       `:1: the time has no verb`,
		"0 regster":               `unknown verb "regster"; did you mean "register"?`,
		"0 rx methd=1":            `rx has no key "methd"; did you mean "method"?`,
		"0 hold count=1":          `hold takes no keys`,
		"0 rx tid = 1":            `"tid" is not KEY=VALUE`,
		"0 rx sl=1 sl=2":          `sl is given twice`,
		"0 rx sl=16":              `sl cannot be "16"; give a number from 0 to 15`,
		"0 rx lid=-1":             `lid cannot be "-1"`,
		"0 rx lid=1_0":            `lid cannot be "1_0"`,
		"0 default tid=b:1\n0 rx": `:1: tid cannot be "b:1"`,
		"0 rx rmpp=akc":           `did you mean "ack"?`,
		"0 rx rmpp=ack flags=AX":  `flags cannot be "AX"`,
		"0 rx seg=5..4":           `seg cannot be "5..4"`,
		"0 rx path=1,,2":          `path cannot be "1,,2"`,
		"0 rx rpath=1" + strings.Repeat(",1", 63):    `list up to 63 numbers`,
		"0 rx patch=255:0102":                        `within the message's 256 bytes`,
		"0 rx patch=1:2":                             `patch cannot be "1:2"`,
		"0 wait\n0 config":                           `:2: config comes after the node has started`,
		"0 config firmware=mendde":                   `did you mean "mended"?`,
		"0 register":                                 `the new agent has no name`,
		"0 register agent=1":                         `start the name with a letter`,
		"0 register agent=a rmpp=data":               `rmpp cannot be "data"`,
		"0 register agent=a methods=0x81":            `numbers from 0 to 127`,
		"0 register agent=a file=f":                  `there is no file yet`,
		"0 register agent=a rmpp=2\n0 send":          `:2: there is no agent yet`,
		"0 cancel":                                   `there is no id yet`,
		agent + agent:                                `:2: agent "a" was used before`,
		agent + "0 send agent=b":                     `unknown agent "b"; use one of a`,
		agent + "0 unregister\n0 unregister":         `:3: agent "a" is gone`,
		agent + "0 send id=2\n0 send":                `:3: id "2" was used before`,
		agent + "0 send seg=1..2":                    `seg cannot be "1..2"`,
		agent + "0 send class=4 rmpp=data":           `class 0x04 has no RMPP`,
		agent + "0 write":                            `use send in place of write`,
		"0 register agent=a rmpp=1\n0 send rmpp=ack": `leaves single RMPP MADs to the stack`,
		file + "0 send":                              `use write in place of send`,
		file + "0 open file=f":                       `file "f" was used before`,
		file + "0 write size=257":                    `the line describes only 256 bytes`,
		file + "0 close\n0 read":                     `:4: file "f" is closed`,
		file + "0 close\n0 write":                    `:4: agent "a" is gone`,
		"0 rx base=0 seg=0..0xffffffff":              `:1: the drill has passed 4194304 MADs`,
	} {
		_, err := transcribe(text)
		mistake, ok := errors.AsType[*input.Error](err)
		if assert.True(t, ok, "%q gave %v", text, err) {
			assert.Contains(t, mistake.Error(), want)
			assert.NotEmpty(t, mistake.Advice, text)
		}
	}
}

func TestTranscriptStopsAtTheMistake(t *testing.T) {
	transcript, err := transcribe("0 register agent=a rmpp=2\n1 send\n2 wait\n")
	require.Error(t, err)
	assert.Equal(t, "0 register agent=a rmpp=2\n> 0 error errno=EINVAL\n1 send\n", transcript)
}

func TestWindowsTextReadsTheSame(t *testing.T) {
	text, err := os.ReadFile("testdata/mad/cancel.drill")
	require.NoError(t, err)
	transcript, err := transcribe("\uFEFF" + strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", "\r\n"))
	require.NoError(t, err)
	assert.Equal(t, string(text), transcript)
}

func TestSpacesAtTheEndsOfLinesMakeNoDifference(t *testing.T) {
	text, err := os.ReadFile("testdata/mad/cancel.drill")
	require.NoError(t, err)
	d, err := drill.Read("spaced", strings.NewReader(strings.ReplaceAll(string(text), "\n", " \t\n")))
	require.NoError(t, err)
	diff, err := d.Check()
	require.NoError(t, err)
	assert.Empty(t, diff)
}

func TestCheckClipsAnEndlessDiff(t *testing.T) {
	d, err := drill.Read("flood", strings.NewReader("0 rx class=4 seg=1..50000"))
	require.NoError(t, err)
	diff, err := d.Check()
	require.NoError(t, err)
	assert.Less(t, len(diff), 2<<20)
	assert.True(t, strings.HasSuffix(diff, "... and more\n"))
}

// FuzzDrill demands of any text an error or a transcript, and of a transcript that it passes as a drill.
func FuzzDrill(f *testing.F) {
	for _, path := range drillsIn(f, "testdata") {
		text, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(outputs.ReplaceAllString(string(text), ""))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if transcript, err := transcribe(text); err == nil {
			again, err := transcribe(transcript)
			require.NoError(t, err)
			assert.Equal(t, transcript, again)
		}
	})
}
