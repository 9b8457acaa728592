package sm_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/capture"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/mad/sm"
	"github.com/ibfab/ibfab/scenarios/testbed"
)

func TestTsharkDissectsABringUp(t *testing.T) {
	t.Parallel()
	tshark, path := testenv.Program(t, "tshark", "tshark"), filepath.Join(t.TempDir(), "up.pcapng")
	r := newRig(t, must(topo.Star("mgr", "a")), testbed.Options{Route: route.Options{Partitions: conf("Default=0x7fff : ALL=full; x=0x10 : ALL_CAS;")}})
	file := must(os.Create(path))
	packets := capture.New(file, r.Fabric(), capture.Options{})
	c := r.bringUp("mgr", sm.Config{}).client("a")
	c.ask(wire.MethodGet, wire.AttrPathRecord, attr.PathSGID|attr.PathDGID, &attr.PathRecord{SGID: r.gid("a"), DGID: r.gid("mgr")})
	c.ask(wire.MethodGet, wire.AttrNodeRecord, attr.ComponentLID, &attr.NodeRecord{LID: 2})
	require.NoError(t, packets.Close())
	require.NoError(t, file.Close())

	// tshark is slow to start, so it runs once and the rows are chosen here.
	fields := strings.Fields(`mad.mgmtclass mad.method mad.attributeid lrh.vl smpdirected.hopcount
		nodeinfo.nodetype nodeinfo.portguid nodeinfo.localportnum nodedescription.nodestring switchinfo.linearfdbtop
		portinfo.lid portinfo.mastersmlid portinfo.portstate portinfo.partitionenforcementinbound
		linearforwardingtable.port p_keytable.membershiptype p_keytable.p_keybase
		pathrecord.slid pathrecord.dlid pathrecord.p_key pathrecord.mtu pathrecord.rate pathrecord.packetlifetime`)
	args := []string{"-r", path, "-T", "fields", "-e", "_ws.malformed"}
	for _, field := range fields {
		args = append(args, "-e", "infiniband."+field)
	}
	var rows []map[string]string
	for line := range strings.Lines(string(must(exec.CommandContext(t.Context(), tshark, args...).Output()))) {
		values, row := strings.Split(strings.TrimSuffix(line, "\n"), "\t"), make(map[string]string)
		require.Empty(t, values[0], "malformed")
		for i, field := range fields {
			row[field] = values[i+1]
		}
		rows = append(rows, row)
	}
	show := func(class wire.Class, method wire.Method, id wire.Attribute, names string) (lines []string) {
		for _, row := range rows {
			if fmt.Sprintf("0x%02x 0x%02x 0x%04x", class, method, id) == row["mad.mgmtclass"]+" "+row["mad.method"]+" "+row["mad.attributeid"] {
				var line []string
				for name := range strings.FieldsSeq(names) {
					values := strings.Split(row[name], ",")
					line = append(line, strings.Join(values[:min(len(values), 5)], ","))
				}
				lines = append(lines, strings.Join(line, " "))
			}
		}
		return lines
	}
	const directed = wire.ClassSubnDirected
	guid := func(node string) wire.GUID { return r.Topology().PortGUID(r.port(node)) }
	assert.Equal(t, []string{
		fmt.Sprintf("0x0f 0x01 0x02 %v 0x01", guid("switch-0")),
		fmt.Sprintf("0x0f 0x02 0x01 %v 0x01", guid("a")),
	}, show(directed, wire.MethodGetResp, wire.AttrNodeInfo, "lrh.vl smpdirected.hopcount nodeinfo.nodetype nodeinfo.portguid nodeinfo.localportnum"))
	assert.Equal(t, []string{"switch-0", "a"}, show(directed, wire.MethodGetResp, wire.AttrNodeDescription, "nodedescription.nodestring"))
	assert.Contains(t, show(directed, wire.MethodSet, wire.AttrSwitchInfo, "switchinfo.linearfdbtop"), "0x0003")
	assert.Equal(t, []string{"0xff,0x01,0x02,0x00,0xff"}, show(directed, wire.MethodSet, wire.AttrLinearForwardingTable, "linearforwardingtable.port"))
	assert.Equal(t, slices.Repeat([]string{"0x01,0x00,0x00,0x00,0x00 0x7fff,0x0010,0x0000,0x0000,0x0000"}, 3),
		show(directed, wire.MethodSet, wire.AttrPKeyTable, "p_keytable.membershiptype p_keytable.p_keybase"))
	assert.Equal(t, []string{
		"0x01 0x0003 0x0001 0x03 0x00", // The switch's port 0, which is an enhanced one.
		"0x01 0x0000 0x0000 0x03 0x01", "0x01 0x0000 0x0000 0x03 0x01", "0x02 0x0002 0x0001 0x03 0x00",
		"0x01 0x0003 0x0001 0x04 0x00",
		"0x01 0x0000 0x0000 0x04 0x01", "0x01 0x0000 0x0000 0x04 0x01", "0x02 0x0002 0x0001 0x04 0x00",
	}, show(directed, wire.MethodSet, wire.AttrPortInfo,
		"smpdirected.hopcount portinfo.lid portinfo.mastersmlid portinfo.portstate portinfo.partitionenforcementinbound"))
	assert.Equal(t, []string{"0x0002 0x0001 0xffff 0x05 0x10 0x12"}, show(wire.ClassSA, wire.MethodGetResp, wire.AttrPathRecord,
		"pathrecord.slid pathrecord.dlid pathrecord.p_key pathrecord.mtu pathrecord.rate pathrecord.packetlifetime"))
	assert.Equal(t, []string{fmt.Sprint(guid("a"), " a")}, show(wire.ClassSA, wire.MethodGetResp, wire.AttrNodeRecord, "nodeinfo.portguid nodedescription.nodestring"))
}
