package capture

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/sim"
)

// Wireshark does not dissect the link type that is assigned to InfiniBand, but it does an Endace (ERF) record of that type.
const (
	linkTypeERF      = 197
	erfInfiniBand    = 21
	erfVaryingLength = 0x04
	erfHeaderSize    = 16

	// maxComment is far within the 16 bits that an option's length has.
	maxComment = 1024
)

// newFrame returns a packet's bytes after room for the ERF header.
func newFrame(p *fabric.Packet) []byte {
	return p.AppendWire(make([]byte, erfHeaderSize, erfHeaderSize+p.Size()))
}

func putERFHeader(frame []byte, at time.Time) {
	const second = uint64(time.Second)
	fraction := (uint64(at.Nanosecond())<<32 + second/2) / second
	binary.LittleEndian.PutUint64(frame, uint64(at.Unix())<<32|fraction)
	frame[8], frame[9] = erfInfiniBand, erfVaryingLength
	binary.BigEndian.PutUint16(frame[10:], uint16(len(frame)))
	binary.BigEndian.PutUint16(frame[14:], uint16(len(frame)-erfHeaderSize))
}

// file is a pcapng file with an interface for each port that has a packet. It keeps its first error, and then writes no more.
type file struct {
	out        io.Writer
	topology   *topo.Topology
	writer     *pcapgo.NgWriter // Made with the first interface.
	interfaces map[topo.Endpoint]int
	err        error
}

func (f *file) portName(end topo.Endpoint) string {
	return fmt.Sprintf("%s[%d]", f.topology.Node(end.Node).ID(), end.Port)
}

func (f *file) write(r *record) {
	index := f.interfaceOf(r.port)
	if f.err != nil {
		return
	}
	at := time.Unix(0, int64(r.at)/int64(sim.Nanosecond))
	putERFHeader(r.frame, at)
	var options pcapgo.NgPacketOptions
	if comment := strings.Join(r.comments, "; "); comment != "" {
		options.Comments = []string{strings.ToValidUTF8(comment[:min(len(comment), maxComment)], "")}
	}
	info := gopacket.CaptureInfo{Timestamp: at, CaptureLength: len(r.frame), Length: len(r.frame), InterfaceIndex: index}
	f.err = f.writer.WritePacketWithOptions(info, r.frame, options)
}

func (f *file) interfaceOf(port topo.Endpoint) int {
	index, known := f.interfaces[port]
	if known || f.err != nil {
		return index
	}
	described := pcapgo.NgInterface{
		Name: strings.ToValidUTF8(f.portName(port), "?"), LinkType: linkTypeERF,
		Description: strings.ToValidUTF8(fmt.Sprintf("%s[%d]", f.topology.Node(port.Node).Description(), port.Port), "?"),
	}
	if f.writer == nil {
		f.interfaces = make(map[topo.Endpoint]int)
		// Without the name of this machine's system, the file is the same everywhere.
		f.writer, f.err = pcapgo.NewNgWriterInterface(f.out, described, pcapgo.NgWriterOptions{SectionInfo: pcapgo.NgSectionInfo{Application: "ibfab"}})
	} else {
		index, f.err = f.writer.AddInterface(described)
	}
	f.interfaces[port] = index
	return index
}

func (f *file) flush() error {
	if f.writer == nil { // A capture of nothing still needs its header.
		f.interfaceOf(topo.Endpoint{Port: 1})
	}
	if f.err == nil {
		f.err = f.writer.Flush()
	}
	return f.err
}
