package route_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// star has the manager on mgr. In texts, $a stands for the port GUID of a, and so on.
var star = must(topo.Star("mgr", "a", "b"))

func portOf(name string) topo.Endpoint { return must(star.SelectPort(name)) }

func guidOf(name string) wire.GUID { return star.PortGUID(portOf(name)) }

func withGUIDs(text string) string {
	return strings.NewReplacer("$a", guidOf("a").String(), "$b", guidOf("b").String(), "$A", fmt.Sprint(uint64(guidOf("a")))).Replace(text)
}

func readConf(text string) (*route.Partitions, error) {
	return route.ReadPartitions("p.conf", strings.NewReader(withGUIDs(text)))
}

func planStar(partitions *route.Partitions) *route.Plan {
	return must(route.New(star, route.Options{Partitions: partitions, Manager: guidOf("mgr")}))
}

func TestKeysTakeSlotsAsWritten(t *testing.T) {
	for text, want := range map[string][]wire.PKey{
		"x=0x30 : $a; y=0x10 : $a=full; Default=0x7fff : ALL=full;": {0xffff, 0x0030, 0x8010},
		"x=0x30 : $b; y=0x10 : $a; x=0x30 : $a;":                    {0x7fff, 0x0030, 0x0010},
		"x=0x30 : $a; y=0x10, indx0 : $a=full;":                     {0x8010, 0x7fff, 0x0030},
		"y=0x10, indx0 : $a; y=0x10 : $a;":                          {0x7fff, 0x0010},
	} {
		assert.Equal(t, want, planStar(must(readConf(text))).PKeys(portOf("a")), text)
	}
}

const consequence = ", so OpenSM would discard the whole file and make every port a full member of 0x7fff alone"

// discardedConfs look right in an editor, and OpenSM discards them. Each has the message that it is refused with.
var discardedConfs = map[string]struct{ text, want string }{
	"CRLF":               {"x=1 : ALL ;\r\ny=2 : $a ;\r\n", `^p.conf:1: the line ends in a carriage return.*; save the file with Unix line ends`},
	"CR after a comment": {"# tenants\rx=1 : ALL ;\r", `^p.conf:1: the line ends in a carriage return`},
	"byte order mark":    {"\ufeff# tenants\nx=1 : ALL ;\n", `^p.conf:1: the line begins with a byte order mark.*; save the file as UTF-8 without`},
	"UTF-16":             {"\xff\xfex\x00:\x00;\x00\n\x00", `^p.conf:1: the file is UTF-16.*; save the file as UTF-8`},
	"no-break space":     {"x=1 :\u00a0ALL ;\n", `^p.conf:1: the line holds a no-break space.*; replace`},
	"lone semicolon":     {"x=1 :\n  $a=full,\n  $b=full\n;\n", `^p.conf:4: a semicolon that begins its line .*; move it up`},
	"bare group":         {"x=1 : ALL, $a, $b\n  mgid=ff12::1;\n", `^p.conf:2: a semicolon straight after an mgid .*; put the members last`},
	"long line":          {"\ntenant=0x10, ipoib :    " + strings.Repeat("$a=full, ", 200) + "$b ;\n", `^p.conf:2: the line is longer than the 4094 bytes.*; break it`},
	"long comment":       {"# " + strings.Repeat("word ", 1000) + "\nx=1 : ALL ;\n", `^p.conf:1: the line is longer`},
}

func TestAFileThatOpenSMWouldDiscardIsRefusedByItsCause(t *testing.T) {
	for name, conf := range discardedConfs {
		_, err := readConf(conf.text)
		require.ErrorContains(t, err, consequence, name)
		assert.Regexp(t, conf.want, err.Error(), name)
	}
}

func TestSyntaxErrorsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"x=1 : ALL;\ny=2 ALL;":       `p.conf:2: "y=2 ALL" does not begin a partition`,
		"x=1 : ALL;;":                `p.conf:1: "" does not begin a partition`,
		"\n\nx=0xg : ALL;":           `p.conf:3: "0xg" is not a P_Key`,
		"x=1 ipoib : ALL;":           "a comma before each flag",
		"x=1 : ALL\ny=2 : ALL;":      "p.conf:2: \"y\" is not a port GUID; if a partition begins here, end the one before",
		"x=1 : defmember=full : $a;": "put flags before the colon",
		"x=1 :\n  $a,\n  all_cas;":   `p.conf:3: "all_cas" is not a port GUID; did you mean "ALL_CAS"?`,
		"x=1 : 0;":                   `"0" is not a port GUID`,
		"x=1 : $a $b;":               "with commas between members",
	} {
		_, err := readConf(text)
		require.Error(t, err, text)
		assert.Contains(t, strings.Replace(err.Error(), consequence, "", 1), want, text)
		assert.ErrorContains(t, err, consequence, text)
	}
}

func TestOdditiesAreWarnings(t *testing.T) {
	node := must(star.SelectOne("a")).GUID()
	for text, want := range map[string]string{
		"x=1 : ALL;\ny=2 : 0x99;":                     "p.conf:2: no port of the fabric has the GUID 0x0000000000000099",
		fmt.Sprintf("x=1 : %v;", node):                `it is the node GUID of "a", whose port 1 is ` + guidOf("a").String(),
		"x=1 : ALL=fulll;":                            `counts as limited; did you mean "full"?`,
		"x=1, ipob : ALL;":                            `the flag "ipob" is unknown`,
		"x=1, sl=16 : ALL;":                           "sl=16 is ignored; write a number up to 15",
		"x=1, defmember=all : ALL;":                   "defmember=all is ignored",
		"x=010 : ALL;":                                "010 starts with 0, so as in OpenSM it is octal, and counts as 0x8",
		"x=1, sl=010 : ALL;":                          "it is octal",
		"x=0x12345 : ALL;":                            "counts as 0x2345",
		"x : $a;\ny=1 : $b;":                          `p.conf:2: the key 0x0001 went to "x"`,
		"x=1 : mgid=fe80::1\n ALL;":                   "is not a multicast GID",
		"x=1 : mgid=ff12::1, ALL=full;":               "begin members on a new line",
		"x=1, ipoib : mgid=ff12:401b::1,mtu=5\n ALL;": "its rate or MTU is not the partition",
		"\ufeffx=1 : ALL;":                            "p.conf:1: OpenSM takes the byte order mark for a part of the first name",
		"x=1 :\n  ALL=full\n  ;\n":                    "p.conf:3: a semicolon that begins its line makes OpenSM read past the end of the line, and only by chance",
		"x=1 :" + strings.Repeat(" ", 5000) + "ALL;":  "p.conf:1: OpenSM breaks this line after every 4094 bytes",
		"# nothing":                                   "no partition is defined",
	} {
		warnings := planStar(must(readConf(text))).Warnings()
		require.Len(t, warnings, 1, text)
		assert.ErrorContains(t, warnings[0], want, text)
	}
}

func TestPartitionsAreFoundByNameOrKey(t *testing.T) {
	p := must(readConf("blue=0x8010 : ALL; sky=0x10 : ALL; auto : ALL; twin=5 : ALL; twin=6 : ALL;"))
	for name, want := range map[string]wire.PKey{"blue": 0x10, "sky": 0x10, "auto": 1, "Default": 0x7fff, "default": 0x7fff, "0x8020": 0x20} {
		assert.Equal(t, want, must(p.Key(name)), name)
	}
	_, err := p.Key("twin")
	require.ErrorContains(t, err, "several partitions")
	_, err = p.Key("010")
	require.ErrorContains(t, err, "starts with 0")
	_, err = p.Key("bleu")
	require.ErrorContains(t, err, `did you mean "blue"?`)
}

func TestListedPartitions(t *testing.T) {
	a, b := guidOf("a"), guidOf("b")
	blue := must(route.NewPartitions(route.Partition{Name: "blue", PKey: 0x10, Full: []wire.GUID{a}, Limited: []wire.GUID{a, b}}))
	assert.Equal(t, []wire.PKey{0xffff, 0x8010}, planStar(blue).PKeys(portOf("a")))
	assert.Equal(t, []wire.PKey{0xffff, 0x0010}, planStar(blue).PKeys(portOf("b")))

	changed := blue.With(route.Partition{PKey: 0x10, Full: []wire.GUID{b}})
	assert.Equal(t, []wire.PKey{0xffff}, planStar(changed).PKeys(portOf("a")))
	assert.Equal(t, []wire.PKey{0xffff, 0x8010}, planStar(changed).PKeys(portOf("b")))
	assert.Equal(t, []wire.PKey{0xffff, 0x8010}, planStar(blue).PKeys(portOf("a")), "the original is unchanged")

	closed := planStar(must(route.NewPartitions(route.Partition{PKey: 0x7fff, Full: []wire.GUID{a}})))
	for name, want := range map[string]wire.PKey{"mgr": 0xffff, "a": 0xffff, "b": 0x7fff} {
		assert.Equal(t, []wire.PKey{want}, closed.PKeys(portOf(name)), name)
	}

	_, err := route.NewPartitions(route.Partition{Name: "x", PKey: 0x10}, route.Partition{Name: "y", PKey: 0x8010})
	require.ErrorContains(t, err, "both have the key 0x0010")
	_, err = route.NewPartitions(route.Partition{Name: "x", PKey: 0x8000})
	require.ErrorContains(t, err, "cannot have the key")
}

func TestSwitchPortsMirrorTheHostsThatTheyFace(t *testing.T) {
	facing := func(name string) topo.Endpoint {
		far, _ := star.Node(portOf(name).Node).Peer(1)
		return far
	}
	options := route.Options{
		Partitions: must(readConf("x=1 : $a=full; y=2 : $a;")),
		FixedPKeys: map[wire.GUID][]wire.PKey{guidOf("b"): {0x8020, 0, 0xffff}},
	}
	plan := must(route.New(star, options))
	assert.Equal(t, []wire.PKey{0x7fff, 0x8001, 0x0002}, plan.PKeys(facing("a")))
	assert.Equal(t, []wire.PKey{0x8020, 0, 0xffff}, plan.PKeys(facing("b")))
	assert.True(t, plan.Enforces(facing("a")))
	assert.False(t, plan.Enforces(portOf("a")))

	options.PKeyCapacity = func(port topo.Endpoint) int {
		if port == facing("a") {
			return 2
		}
		return 8
	}
	plan = must(route.New(star, options))
	assert.False(t, plan.Enforces(facing("a")), "it would drop a partition that it has no room for")
	assert.True(t, plan.Enforces(facing("b")))

	options.NoEnforcement = true
	assert.False(t, must(route.New(star, options)).Enforces(facing("b")))
}

func FuzzPartitionsSurviveWriting(f *testing.F) {
	f.Add("Default=0x7fff,ipoib,sl=2:\n mgid=ff12:401b::7,sl=1\n ALL=full;x,indx0,defmember=full:$a,SELF=limi;5:;")
	f.Fuzz(func(t *testing.T, text string) {
		read, err := readConf(text)
		if err != nil {
			require.Regexp(t, `(?s)^p.conf(:\d+)?: .+; .+`, err.Error(), "an error has a place, a cause and a remedy")
			return
		}
		again, err := route.ReadPartitions("again", strings.NewReader(read.String()))
		require.NoError(t, err, read.String())
		for _, name := range []string{"mgr", "a", "b", "switch-0"} {
			require.Equal(t, planStar(read).PKeys(portOf(name)), planStar(again).PKeys(portOf(name)))
		}
	})
}
