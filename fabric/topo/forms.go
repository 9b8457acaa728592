package topo

import (
	"regexp"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
)

const (
	lacksCards    = "which ports share a card (so each CA port is a node of its own), "
	lacksIdentity = "node and system GUIDs (so a port's GUID stands for both), device ids, or the LMC"
	wasFiltered   = "lines were filtered out"
)

var portsForm = listingForm{
	name:         "ibnetdiscover -p",
	example:      `CA 2 1 0x0002c90300001dd1 4x HDR - SW 3 7 0x0008f10500200134 ( 'node7 mlx5_0' - 'leaf 1' )`,
	lacks:        lacksCards + lacksIdentity,
	partial:      wasFiltered,
	endsAtOrigin: true,
	begins:       regexp.MustCompile(`^(SW|CA|RT)\s+\d+(\s|$)`).MatchString,
	read:         (*listing).readPortsRow,
}

// readPortsRow reads a line like the example. For a port without a cable, its own description in
// single quotation marks follows the rate.
func (l *listing) readPortsRow(f *fields) error {
	spec := NodeSpec{Type: f.nodeType()}
	r := row{lid: f.lid(10), near: portKey{port: f.portNumber(10), guid: f.guid("0x")}}
	spec.GUID, r.guid = r.near.guid, r.near.guid
	width, speed := f.text("a width"), f.text("a speed")
	if f.take("-") {
		f.nodeType()
		f.lid(10)
		r.far = portKey{port: f.portNumber(10), guid: f.guid("0x")}
		f.skip("(", "'")
		spec.Description = f.upTo("' - '")
		f.upToLast("'")
		f.skip(")")
		r.rate = l.rate(width, speed)
	} else {
		f.skip("'")
		spec.Description = f.upToLast("'")
	}
	if err := f.finish(); err != nil {
		return err
	}
	return l.add(spec, r)
}

const linkInfoPartial = "iblinkinfo was told to show only some nodes or ports"

var linkInfoForm = listingForm{
	name:         "iblinkinfo",
	example:      `3 7[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 2 1[  ] "node7 mlx5_0" ( )`,
	lacks:        lacksIdentity,
	partial:      linkInfoPartial,
	endsAtOrigin: true,
	begins:       regexp.MustCompile(`^(Switch:? 0x[[:xdigit:]]{16}( |:|$)|(CA|Router): |(0x[[:xdigit:]]+\s+)?\d+\s+\d+\[)`).MatchString,
	read:         (*listing).readLinkInfoLine,
}

// readLinkInfoLine reads a heading such as "Switch: 0x0008f10500200134 leaf 1:" or "CA: node7 mlx5_0:",
// or a row of the node that the last heading named. The rows of a CA begin with the port's GUID.
func (l *listing) readLinkInfoLine(f *fields) error {
	if !isDigit(f.peek()) {
		l.heading = NodeSpec{Type: f.nodeType()}
		f.take(":")
		if l.heading.Type == wire.Switch {
			l.heading.GUID = f.guid("0x")
		}
		l.heading.Description = strings.TrimPrefix(f.upToLast(":"), " ")
		return f.finish()
	}
	switch isOfCA := strings.HasPrefix(f.rest, "0x"); {
	case l.heading.Type == 0 || isOfCA == (l.heading.Type == wire.Switch):
		f.ranOut = true
		return refuse("this port belongs to no node").Remedy(`put back the line "Switch: GUID name:" or "CA: name:" above it`)
	case !isOfCA:
		return l.readLinkInfoRow(f, l.heading, l.heading.GUID, false)
	}
	guid := f.guid("0x")
	if l.heading.GUID == 0 {
		l.heading.GUID = guid
	}
	return l.readLinkInfoRow(f, l.heading, guid, false)
}

var linkInfoLineForm = listingForm{
	name:         "iblinkinfo -l",
	example:      `0x0008f10500200134 "leaf 1" 3 7[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 0x0002c90300001dd1 2 1[  ] "node7 mlx5_0" ( )`,
	lacks:        "what kind a node is (so one that lists several ports is a switch, and any other a CA), " + lacksCards + lacksIdentity,
	partial:      linkInfoPartial,
	endsAtOrigin: true,
	begins:       regexp.MustCompile(`^0x[[:xdigit:]]{16}\s+"`).MatchString,
	read: func(l *listing, f *fields) error {
		spec := NodeSpec{GUID: f.guid("0x")}
		f.skip(`"`)
		own, _, _ := strings.Cut(f.rest, "==(")
		spec.Description = strings.TrimLeft(f.cutAt(strings.LastIndex(own, `"`), `"`), " ") // It is padded on the left.
		return l.readLinkInfoRow(f, spec, spec.GUID, true)
	},
}

// readLinkInfoRow reads a row of iblinkinfo from the port's LID on. Only with -l does it name the far port by GUID.
func (l *listing) readLinkInfoRow(f *fields, spec NodeSpec, guid wire.GUID, byGUID bool) error {
	r := row{guid: guid, lid: f.lid(10)}
	r.near.port = readLinkInfoPort(f)
	f.skip("==(")
	link := f.upTo("==>")
	switch f.peek() {
	case '[': // The link is down.
		f.skip("[", "]", `""`, "(", ")")
	case '"':
		f.skip(`"Port not available"`)
		l.warnings.Add(l.at.Errorf("the node behind this port did not answer iblinkinfo, so the port is left without a cable").
			Remedy("list the fabric again when that node answers"))
	default:
		if byGUID {
			r.near.guid, r.far.guid = guid, f.guid("0x")
		}
		lid := f.lid(10)
		r.far.port = readLinkInfoPort(f)
		f.skip(`"`)
		description := f.upToLast(`"`)
		f.skip("(")
		f.upToLast(")") // What the link could be.
		if !byGUID {
			r.near.lid, r.near.description = r.lid, strings.TrimSpace(spec.Description)
			r.far.lid, r.far.description = lid, strings.TrimSpace(description)
		}
		r.rate = l.linkInfoRate(link)
	}
	if err := f.finish(); err != nil {
		return err
	}
	return l.add(spec, r)
}

// readLinkInfoPort reads "7[ 3]", and drops the port's label on the chassis.
func readLinkInfoPort(f *fields) wire.PortNum {
	port := f.portNumber(10)
	f.skip("[")
	f.upTo("]")
	return port
}

// linkInfoRate reads the start of "4X 53.125 Gbps Active/ LinkUp)".
func (l *listing) linkInfoRate(link string) wire.LinkRate {
	words := append(strings.Fields(link), "", "")
	if strings.Contains(link, "(FDR10)") {
		words[1] = "FDR10"
	}
	return l.rate(words[0], laneSpeeds[words[1]])
}

// laneSpeeds translates the Gb/s of one lane, as iblinkinfo prints them exactly and OpenSM rounds them.
var laneSpeeds = map[string]string{
	"2.5": "SDR", "5.0": "DDR", "10.0": "QDR", "14.0625": "FDR", "25.78125": "EDR", "53.125": "HDR", "106.25": "NDR", "212.5": "XDR",
	"5": "DDR", "10": "QDR", "FDR10": "FDR10", "14": "FDR", "25": "EDR", "50": "HDR", "100": "NDR", "200": "XDR",
}

var subnetListForm = listingForm{
	name: "opensm-subnet.lst",
	example: "{ CA Ports:01 SystemGUID:0002c90300001dd3 NodeGUID:0002c90300001dd0 PortGUID:0002c90300001dd1 VenID:0002C9 DevID:101B " +
		"Rev:00000000 {node7 mlx5_0} LID:0002 PN:01 } { SW ... } PHY=4x LOG=ACT SPD=50",
	lacks:   "which switches have an enhanced port 0, or the LMC",
	partial: wasFiltered,
	begins:  regexp.MustCompile(`^\{\s*(SW|CA|Rt)(-SM)?\s+Ports:`).MatchString,
	read:    (*listing).readSubnetListRow,
}

func (l *listing) readSubnetListRow(f *fields) error {
	spec, r := readSubnetListEnd(f)
	_, far := readSubnetListEnd(f)
	r.far = far.near
	f.skip("PHY=")
	width := f.text("a width")
	f.skip("LOG=")
	f.text("a state")
	f.skip("SPD=")
	r.rate = l.rate(width, laneSpeeds[f.text("a speed")])
	if err := f.finish(); err != nil {
		return err
	}
	return l.add(spec, r)
}

// readSubnetListEnd reads what a pair of braces says about one end of a cable.
func readSubnetListEnd(f *fields) (spec NodeSpec, r row) {
	hex := func(label string) uint64 {
		f.skip(label)
		return f.unsigned("a number after "+label, 16, 1<<32-1)
	}
	f.skip("{")
	spec.Type = f.nodeType()
	f.take("-SM")
	f.skip("Ports:")
	spec.NumPorts = int(f.portNumber(16))
	spec.SystemGUID, spec.GUID, r.guid = f.guid("SystemGUID:"), f.guid("NodeGUID:"), f.guid("PortGUID:")
	// OpenSM prints the far end's device id shifted. No harm is done, since a node is taken from its own rows.
	spec.VendorID, spec.DeviceID = wire.OUI(hex("VenID:")&0xffffff), uint16(hex("DevID:"))
	hex("Rev:")
	f.skip("{")
	spec.Description = f.upTo("} LID:")
	r.lid = f.lid(16)
	f.skip("PN:")
	r.near = portKey{guid: spec.GUID, port: f.portNumber(16)}
	f.skip("}")
	return spec, r
}
