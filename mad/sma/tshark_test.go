package sma_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/capture"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/sim"
)

func TestTsharkReadsEachTrap(t *testing.T) {
	tshark := testenv.Program(t, "tshark", "tshark")
	r := newSubnet(t)
	r.enforce(toS2, false, false)
	r.protect(toC, 2, 0)
	var file bytes.Buffer
	recording := capture.New(&file, r.Fabric(), capture.Options{})
	for _, cause := range []func(){
		func() { r.Fabric().SetLinkUp(r.end("c", 2), false) },
		func() { r.SMA(r.node("b")).SetDescription("renamed") },
		func() {
			r.key = 0xbad
			r.get(toC, wire.AttrPKeyTable, 3, nil)
			r.key = 0
		},
		func() { r.send("a", "b", 1, foreignKey) },
		func() {
			r.enforce(toS1, false, false)
			r.send("a", "b", 1, foreignKey)
		},
		func() { r.send("a", "b", 1, func(h *wire.Headers) { h.DETH.QKey = 0x11223344 }) },
	} {
		cause()
		r.RunFor(sim.Millisecond)
	}
	require.NoError(t, recording.Close())

	// Hosts have LIDs 1 to 5 (mgr, a, b, and c twice), and the switches 6 and 7.
	for _, want := range []map[string]string{
		{"notice.trapnumberdeviceid": "0x0080", "notice.type": "0x01", "notice.producertypevendorid": "0x000002",
			"notice.issuerlid": "0x0007", "trap.lidaddr": "0x0007"},
		{"notice.trapnumberdeviceid": "0x0090", "notice.type": "0x04", "notice.producertypevendorid": "0x000001",
			"notice.issuerlid": "0x0003", "trap.lidaddr": "0x0003", "trap.otherlocalchanges": "0x01", "trap.nodedescriptionchange": "0x01",
			"trap.capabilitymask": fmt.Sprintf("0x%08x", uint32(r.portInfo(toB, 0).Capabilities))},
		{"notice.trapnumberdeviceid": "0x0100", "notice.type": "0x02", "notice.issuerlid": "0x0004", "trap.drslid": "0xffff",
			"trap.method": "0x01", "trap.attributeid": "0x0016", "trap.attributemodifier": "0x00000003", "trap.mkey": "0x0000000000000bad",
			"trap.drnotice": "0x01", "trap.drpathtruncated": "0x00", "trap.drhopcount": "0x03",
			"trap.drnoticereturnpath": "010301" + strings.Repeat("00", 27)},
		{"notice.trapnumberdeviceid": "0x0101", "notice.type": "0x02", "notice.issuerlid": "0x0003", "trap.lidaddr1": "0x0002",
			"trap.lidaddr2": "0x0003", "trap.key": "0x00008123", "trap.sl": "0x03", "trap.qp1": "0x000048", "trap.qp2": "0x000001"},
		{"notice.trapnumberdeviceid": "0x0102", "notice.type": "0x02", "notice.issuerlid": "0x0003", "trap.lidaddr1": "0x0002",
			"trap.lidaddr2": "0x0003", "trap.key": "0x11223344", "trap.sl": "0x03", "trap.qp1": "0x000048", "trap.qp2": "0x000001"},
		// tshark 4.0 takes the first field of these details for an IPv6 address and gives up, so they are checked below.
		{"notice.trapnumberdeviceid": "0x0103", "notice.type": "0x02", "notice.producertypevendorid": "0x000002", "notice.issuerlid": "0x0006"},
	} {
		maps.Copy(want, map[string]string{
			"lrh.vl": "0x0f", "lrh.dlid": "1", "mad.mgmtclass": "0x01", "mad.attributeid": "0x0002", "notice.isgeneric": "0x01",
		})
		assert.Contains(t, trapFields(t, tshark, file.Bytes(), want), want)
	}

	i := slices.IndexFunc(r.traps, func(t trap) bool { return t.Trap == 259 })
	require.GreaterOrEqual(t, i, 0)
	assert.Equal(t, "003f"+"0002"+"0003"+"8123"+"30000048"+"00000001"+strings.Repeat("00", 32)+"0006"+"02"+"000000",
		hex.EncodeToString(r.traps[i].Details[:]))
}

// trapFields returns, for each trap in a capture, the fields that are the keys of like.
func trapFields(t *testing.T, tshark string, file []byte, like map[string]string) (traps []map[string]string) {
	t.Helper()
	names := slices.Sorted(maps.Keys(like))
	args := []string{"-r", "-", "-Y", "infiniband.mad.method == 5", "-T", "fields"}
	for _, name := range names {
		args = append(args, "-e", "infiniband."+name)
	}
	command := exec.Command(tshark, args...)
	command.Stdin = bytes.NewReader(file)
	output, err := command.Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(output)) {
		fields := map[string]string{}
		for i, value := range strings.Split(strings.TrimSuffix(line, "\n"), "\t") {
			fields[names[i]] = value
		}
		traps = append(traps, fields)
	}
	return traps
}
