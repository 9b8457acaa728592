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

var randomConfs = flag.Int("confs", 2, "how many random partitions.conf files to compare with OpenSM")

var pkeyLine = regexp.MustCompile(`(?m)^ *\d+:((?: 0x[0-9a-f]{4})+)`)

// openSMKeys has OpenSM configure star on ibsim, and returns the P_Key table of each node.
func openSMKeys(t *testing.T, conf string) map[string][]wire.PKey {
	t.Helper()
	dir := t.TempDir()
	var cables strings.Builder
	require.NoError(t, star.Export(&cables, wire.LinkRate{Width: 4, Speed: wire.QDR}))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "net"), []byte(cables.String()), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "conf"), []byte(conf), 0o600))
	ibsim := testenv.StartIBSim(t, filepath.Join(dir, "net"))
	ibsim.Run("mgr", "opensm", "opensm", "-o", "-F", os.DevNull, "-f", filepath.Join(dir, "log"), "-P", filepath.Join(dir, "conf"))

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
	for name, want := range openSMKeys(t, conf) {
		got := plan.PKeys(portOf(name))
		assert.ElementsMatch(t, want, got, "%s with\n%s", name, conf)
		assert.Equal(t, want[0], got[0], "slot 0 of %s with\n%s", name, conf)
	}
}

func randomConf(seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var conf strings.Builder
	for range 1 + random.IntN(10) {
		conf.WriteString(pick("Default=0x7fff", "Default", "x", "y", "x=1", "z = 0x8002", "=3", "0x104", "w=0x203", "", "v=0", "u=017"))
		conf.WriteString(pick("", "", ",ipoib", ", defmember=full", ",defmember=both", ",def=l", ",indx0", ",mtu=4,rate=3") + " :" + pick("", "\n"))
		members := make([]string, 1+random.IntN(4))
		for i := range members {
			members[i] = pick("ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF", "NONE", "$a", "$A", "$b", "0x99", "ALL_S") +
				pick("", "", "=full", " = limited", "=both", "=f", "=other")
		}
		conf.WriteString(strings.Join(members, pick(",", " , ", ",\n", " # comment; x : y\n")) + pick(";\n", " ;\n", "; "))
	}
	return conf.String() + "\n"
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
		"only a comment":          "# none\n",
		"a table overflows":       many.String(),
	}
	for seed := range uint64(*randomConfs) {
		confs[fmt.Sprint("random ", seed)] = randomConf(seed)
	}
	for name, text := range confs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assertKeysAsOpenSM(t, must(readConf(text)), withGUIDs(text))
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
