package route_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
)

var randomConfs = flag.Int("confs", 8, "how many random partitions.conf files to compare with OpenSM")

var pkeyLine = regexp.MustCompile(`(?m)^ *\d+:((?: 0x[0-9a-f]{4})+)`)

// openSMKeys has OpenSM configure star on ibsim, and returns the P_Key table of each node, or nil if it discards conf.
func openSMKeys(t *testing.T, conf string) map[string][]wire.PKey {
	t.Helper()
	dir := t.TempDir()
	var cables strings.Builder
	require.NoError(t, star.Export(&cables, wire.LinkRate{Width: 4, Speed: wire.QDR}))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "net"), []byte(cables.String()), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "conf"), []byte(conf), 0o600))
	ibsim := testenv.StartIBSim(t, filepath.Join(dir, "net"))
	ibsim.Run("mgr", "opensm", "opensm", "-o", "-F", os.DevNull, "-f", filepath.Join(dir, "log"), "-P", filepath.Join(dir, "conf"))
	if strings.Contains(string(must(os.ReadFile(filepath.Join(dir, "log")))), "retrying with default config") {
		return nil
	}

	tables := make(map[string][]wire.PKey)
	for name, path := range map[string]string{"mgr": "0", "switch-0": "0,1", "a": "0,1,2", "b": "0,1,3"} {
		for _, line := range pkeyLine.FindAllStringSubmatch(ibsim.Run("mgr", "smpquery", "infiniband-diags", "-D", "pkeys", path), -1) {
			for word := range strings.FieldsSeq(line[1]) {
				if key := wire.PKey(must(strconv.ParseUint(word, 0, 16))); key.Valid() {
					tables[name] = append(tables[name], key)
				}
			}
		}
	}
	require.Len(t, tables, star.Len())
	return tables
}

// ibsimCapacity returns the sizes of ibsim's tables.
func ibsimCapacity(port topo.Endpoint) int {
	if port.Port == 0 {
		return 8
	}
	return 64
}

func assertKeysAsOpenSM(t *testing.T, partitions *route.Partitions, conf string) {
	t.Helper()
	plan := must(route.New(star, route.Options{Partitions: partitions, Manager: guidOf("mgr"), PKeyCapacity: ibsimCapacity}))
	tables := openSMKeys(t, conf)
	require.NotNil(t, tables, "OpenSM discards\n%q", conf)
	for name, want := range tables {
		got := plan.PKeys(portOf(name))
		assert.ElementsMatch(t, want, got, "%s with\n%s", name, conf)
		assert.Equal(t, want[0], got[0], "slot 0 of %s with\n%s", name, conf)
	}
}

// randomConf returns a partitions.conf. Three in four have slips of the kinds that people make, some of which OpenSM forgives.
func randomConf(seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	definitions := 1 + random.IntN(10)
	slip := func(right string, wrong ...string) string {
		if seed%4 != 0 && random.IntN(8*definitions) == 0 {
			return pick(wrong...)
		}
		return right
	}
	var conf strings.Builder
	conf.WriteString(slip("", "\ufeff"))
	// A long first line fills OpenSM's buffer, which makes its verdict on a stray semicolon repeatable.
	conf.WriteString(pick("#", "first=9 : NONE; #") + strings.Repeat(" tenants", 30) + "\n")
	for range definitions {
		conf.WriteString(slip(pick("Default=0x7fff", "Default", "x", "y", "x=1", "z = 0x8002", "=3", "0x104", "w=0x203", "", "v=0", "u=017"),
			"x=", "x=0x", "x=09", "x=-2", "x=1 2", "1x", "x=0x12345", "x=1\n", "x=0x10000000000000000000"))
		conf.WriteString(pick("", "", ",ipoib", ", defmember=full", ",defmember=both", ",def=l", ",indx0", ",mtu=4,rate=3", ",", ",sl", ",what"))
		conf.WriteString(slip(" :", "", "::", "\n:") + pick("", "\n", "\n  ", "\n\t"))
		members := make([]string, 1+random.IntN(4))
		for i := range members {
			members[i] = slip(pick("ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF", "NONE", "$a", "$A", "$b", "0x99", "ALL_S")+
				pick("", "", "=full", " = limited", "=both", "=f", "=other"),
				"all", "0", "$a $b", "", "-1", "\u00a0$a", "mgid=ff12::1", "mgid=ff12::1,sl=1", "mgid=fe80::1", "mgid=fe80::1,sl=1",
				strings.Repeat(" ", 4060+random.IntN(40))+"$a=full", strings.Repeat("$b=full, ", 170)+"$a")
		}
		conf.WriteString(strings.Join(members, slip(pick(",", " , ", ",\n", ",\n    ", " # comment; x : y\n"), ",\r\n", ",,", " ")))
		conf.WriteString(slip(slip(pick(";\n", " ;\n", "; "), "\n;\n", "\n  ;\n", "\n\t;\n", "\n    ;\n", "\n; # end\n"), ";\r\n", "; #\r\n", "\n", ";;\n", ",;\n"))
	}
	return conf.String() + pick("\n", "")
}

func TestPortsGetTheKeysThatOpenSMGives(t *testing.T) {
	var many strings.Builder
	for _, key := range []int{0x300, 0x21, 0x102, 0x7, 0x201, 0x5, 0x1ff, 0x400, 0x6, 0x101} {
		fmt.Fprintf(&many, "p%x=%#x : ALL=full;\n", key, key)
	}
	confs := map[string]string{
		"no rule for the default": "blue=0x10 : $a=full, $A, $b=both;\n",
		"last mention, SELF too":  "Default=0x7fff : SELF=full, ALL, $b=full;\nx=5, defmember=full : ALL_CAS, $a=limi, ALL_SWITCHES=x;\n",
		"generated keys":          "one=1 : $a;\nauto : $b;\nnext : $a=full;\nauto : $a;\nlate=3 : $b=full;\n0x44 : ALL;\n",
		"slot 0, no last ;":       "x=0x30, indx0 : $a, $b=;\nx=0x30 : $b=full\n",
		"a byte order mark":       "\ufeffDefault : $a=full;\n",
		"a lucky semicolon":       "x=1 :\n  ALL=full\n  ;\n",
		"CRLF within comments":    "x=1 : $a=full; # one\r\ny=2 : $b=full\r\n",
		"a GUID cut in two":       "x=1 :" + strings.Repeat(" ", 4094-5-10) + "$a, $b;\n",
		"long names":              strings.Repeat(strings.Repeat("n", 31)+" : $a;\n"+strings.Repeat("m", 32)+" : $b;\n"+strings.Repeat("k", 40)+" : SELF;\n", 2),
		"a table overflows":       many.String(),
	}
	for name, text := range confs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assertKeysAsOpenSM(t, must(readConf(text)), withGUIDs(text))
		})
	}
}

func TestOpenSMDiscardsWhatIsRefused(t *testing.T) {
	for name, conf := range discardedConfs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.Nil(t, openSMKeys(t, withGUIDs(conf.text)))
		})
	}
}

func TestRandomFilesAreRefusedOrReadAsByOpenSM(t *testing.T) {
	for seed := range uint64(*randomConfs) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			text := randomConf(seed)
			if partitions, err := readConf(text); err != nil {
				t.Log("refused:", err)
				assert.Nil(t, openSMKeys(t, withGUIDs(text)), "OpenSM takes\n%q", withGUIDs(text))
			} else {
				assertKeysAsOpenSM(t, partitions, withGUIDs(text))
			}
		})
	}
}

func TestOpenSMReadsWhatIsWritten(t *testing.T) {
	t.Parallel()
	partitions := must(readConf("Default=0x7fff,ipoib :\n mgid=ff12:401b::7,sl=1\n ALL_CAS=full;\nx,indx0 : $a; y=9 : ALL;\n")).
		With(route.Partition{Name: "a: new; name", PKey: 0x20, Full: []wire.GUID{guidOf("a")}, Limited: []wire.GUID{guidOf("b")}}).
		With(route.Partition{PKey: 9})
	assertKeysAsOpenSM(t, partitions, partitions.String())
}

func TestRealPartitionFilesGiveOpenSMsKeys(t *testing.T) {
	paths := must(filepath.Glob(filepath.Join(testenv.Shared(t, "real", "partitions"), "*.conf")))
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			assertKeysAsOpenSM(t, must(route.ReadPartitionsFile(path)), string(must(os.ReadFile(path))))
		})
	}
}
