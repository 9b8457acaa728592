package goal_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/hca/workload/goal"
	"github.com/ibfab/ibfab/hca/workload/job"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/sim"
)

const exchange = `num_ranks 2

rank 0 {
work: calc 1500 cpu 3
out: send 4096b to 1 tag 7 cpu 1 nic 2
out requires work
back: recv 1b from -1 tag -1
back irequires out
}

rank 1 {
recv 4096b from 0 tag 7
send 0b to 0
}
`

// twoRanks writes a file whose statements are given with semicolons. Those of rank 0 begin at line 3.
func twoRanks(first, second string) string {
	return strings.ReplaceAll("num_ranks 2;rank 0 {;"+first+";};rank 1 {;"+second+";};", ";", "\n")
}

// inOrder returns the operations of a rank as they become ready, if each starts and ends in that order.
func inOrder(s *job.Schedule, rank job.Rank) (ops []job.Op) {
	var queue []job.Op
	graph, ready := s.Graph(rank), func(op job.Op) { queue = append(queue, op) }
	for graph.Begin(ready); len(queue) > 0; queue = queue[1:] {
		ops = append(ops, queue[0])
		graph.Started(queue[0].ID, ready)
		graph.Ended(queue[0].ID, ready)
	}
	return ops
}

func TestStatementsBecomeOperations(t *testing.T) {
	file, err := goal.Parse("x.goal", exchange)
	require.NoError(t, err)
	assert.Equal(t, 2, file.Schedule.Ranks())
	assert.Equal(t, []job.Op{
		{ID: 0, Kind: job.Compute, CPU: 3, Time: 1500 * sim.Nanosecond, Label: "work"},
		{ID: 1, Kind: job.Send, CPU: 1, Peer: 1, Size: 4096, Awaited: true, Label: "out"},
		{ID: 2, Kind: job.Receive, Peer: job.AnyRank, Tag: job.AnyTag, Size: 1, Label: "back"},
	}, inOrder(file.Schedule, 0))
}

func TestFilesAsPeopleSaveThemGiveTheSameSchedule(t *testing.T) {
	want, err := goal.Parse("x.goal", exchange)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF and a BOM":   "\ufeff" + strings.ReplaceAll(exchange, "\n", "\r\n"),
		"no last line end": strings.TrimSpace(exchange),
		"tabs":             strings.NewReplacer(" ", "\t", "\n", " \n\t").Replace(exchange),
		"comments":         strings.NewReplacer("ranks 2\n\n", "ranks 2 /* two\nlines */\n", "{\n", "{// note /*\n", " to ", "/**/to ").Replace(exchange),
		"spacing":          strings.NewReplacer(": ", " :", " {", "{", "4096b", "4096 b").Replace(exchange),
		"order of options": strings.Replace(exchange, "tag 7 cpu 1 nic 2", "nic 2 cpu 1 tag 7", 1),
		"text at the end":  exchange + "$ exit\n",
	} {
		path := filepath.Join(t.TempDir(), "x.goal")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		got, err := goal.ReadFile(path)
		require.NoError(t, err, name)
		assert.Equal(t, want.Schedule, got.Schedule, name)
		assert.Equal(t, name == "text at the end", len(got.Warnings) == 1, name)
	}
}

var refusals = []struct {
	text string
	line int
	want string
}{
	{"", 1, "holds no schedule"},
	{"rank 0 {\n}", 1, `expected "num_ranks", not "rank"`},
	{"num_ranks 0", 1, "no ranks"},
	{"num_ranks 49152", 1, "use at most 49151"},
	{"num_ranks 2\nrank 0 {\n}\n", 3, "without a block for rank 1"},
	{"num_ranks 1\nrank 0 {\ncalc 1\n", 3, "ends within the block of rank 0"},
	{"num_ranks 1\nrank 0 {\n}\nrank 1 {\n}", 4, "there is no rank 1; use 0 to 0, or raise num_ranks at line 1"},
	{"num_ranks 2\nrank 0 { }\nrank 0 { }", 3, "already has a block, at line 2"},
	{"num_ranks 2\nrank 0 {\nrank 1 {\n}", 3, "still open"},
	{"num_ranks 1\nrank 0\n{\n}", 2, `the line ends where "{" should be`},
	{twoRanks("/* calc 1", ""), 3, "never ends"},
	{twoRanks("sned 1b to 1", ""), 3, `expected a statement, not "sned"`},
	{twoRanks("send 1 to 1", ""), 3, "a size such as 64b"},
	{twoRanks("send 1kb to 1", ""), 3, "in decimal digits"},
	{twoRanks("send 1b to -1", ""), 3, "only a receive"},
	{twoRanks("send 1b to 2", ""), 3, "there is no rank 2"},
	{twoRanks("send 1b to 1 tag 1 tag 2", ""), 3, `expected the end of the line, not "tag"`},
	{twoRanks("calc 1.5", ""), 3, "in decimal digits"},

	{twoRanks("send 18446744073709551617b to 1", ""), 3, "too large for a size in bytes; use at most 1099511627776"},
	{twoRanks("send 1b to 4294967297", ""), 3, "too large for a rank"},
	{twoRanks("send 1b to 1 tag 4294967296", ""), 3, "too large for a tag"},
	{twoRanks("calc 1 cpu 256", ""), 3, "too large for a cpu"},
	{twoRanks("recv 1b from 1 nic 256", ""), 3, "too large for a nic"},
	{twoRanks("calc 18446744073709552", ""), 3, "too large for a time"},
	{twoRanks("calc 2592000000000000;calc 1", ""), 4, "more than the limit of 30 days"},

	{twoRanks("1st: calc 1", ""), 3, "cannot be a label"},
	{twoRanks("a: calc 1;a: calc 2", ""), 4, `already has the label "a", at line 3`},
	{twoRanks("first: calc 1;b: calc 1;b requires frist", ""), 5, `did you mean "first"?`},
	{twoRanks("a: calc 1;a requires b;b: calc 1", ""), 4, `no label "b" before this line`},
	{twoRanks("a: calc 1", "b: calc 1;b requires a"), 7, `rank 1 has no label "a"`},

	{twoRanks("a: calc 1;a irequires a", ""), 4, "cycle, in which each operation waits for the next: a of rank 0;"},
	{
		twoRanks("z: calc 1;a: calc 1;b: calc 1;c: calc 1;a requires b;b irequires c;c requires a;z requires a", ""),
		9, "the next: a of rank 0, b of rank 0, c of rank 0;",
	},
	{
		twoRanks("r: recv 1b from 1;s: send 1b to 1;s requires r", "r: recv 1b from -1;s: send 1b to 0;s requires r"),
		10, "the next: r of rank 0, s of rank 1, r of rank 1, s of rank 0;",
	},

	{twoRanks("send 1b to 1 tag 1", "recv 1b from 0 tag 2"), 3, "rank 1 has no receive left for this send from rank 0 with tag 1"},
	{twoRanks("send 1b to 1;send 1b to 1", "recv 1b from -1 tag -1"), 4, "no receive left"},
	{twoRanks("send 1b to 1", "recv 1b from 0;recv 1b from 0"), 7, "no send is left for this receive of rank 1, from rank 0 with tag 0"},
	{twoRanks("send 1b to 1;send 1b to 1", "recv 1b from 0 tag -1;recv 1b from -1 tag 5"), 8, "from any rank with tag 5"},
}

func TestBadFilesGetLineAndRemedy(t *testing.T) {
	for _, tc := range refusals {
		_, err := goal.Parse("x.goal", tc.text)
		placed, ok := errors.AsType[*input.Error](err)
		require.True(t, ok, "%q: %v", tc.text, err)
		assert.Equal(t, input.Position{File: "x.goal", Line: tc.line}, placed.Position, err)
		assert.ErrorContains(t, err, tc.want)
	}
}

func TestSchedulesThatCanEndAreTaken(t *testing.T) {
	for name, text := range map[string]string{
		"a send that waits only for the start of a receive": twoRanks("r: recv 1b from 1;s: send 1b to 1;s irequires r", "r: recv 1b from 0;s: send 1b to 0;s requires r"),
		"a wildcard before the receive that names its tag":  twoRanks("send 1b to 1 tag 1;send 1b to 1 tag 2", "recv 1b from 0 tag -1;recv 1b from 0 tag 1"),
		"wildcards of both kinds":                           twoRanks("send 1b to 1 tag 1;send 1b to 1 tag 2", "recv 1b from -1 tag 1;recv 1b from 0 tag -1"),
		"a message to itself":                               twoRanks("send 1b to 0;recv 9b from 0", ""),
		"labels that are keywords":                          twoRanks("rank: calc 1;send: calc 1;rank requires send", ""),
		"an idle rank without a block":                      "num_ranks 3\nrank 2 {\n}\nrank 0 {\n}",
	} {
		_, err := goal.Parse("x.goal", text)
		assert.NoError(t, err, name)
	}
}

// FuzzParse demands an error with a line and a remedy, or else a schedule in which the sends and the receives of each rank balance.
// Operations on a cycle never become ready, and so would upset that balance too.
func FuzzParse(f *testing.F) {
	f.Add(exchange)
	for _, tc := range refusals {
		f.Add(tc.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := goal.Parse("x.goal", text)
		if err != nil {
			require.Regexp(t, `(?s)^x\.goal:[1-9]\d*: .+; .+`, err.Error())
			require.Less(t, len(err.Error()), 2000)
			return
		}
		surplus := make([]int, file.Schedule.Ranks())
		for rank := range surplus {
			for _, op := range inOrder(file.Schedule, job.Rank(rank)) {
				require.GreaterOrEqual(t, min(op.Size, int64(op.Time)), int64(0))
				switch op.Kind {
				case job.Send:
					surplus[op.Peer]++
				case job.Receive:
					surplus[rank]--
				}
			}
		}
		require.Equal(t, make([]int, len(surplus)), surplus)
	})
}
