package topo

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
)

// fields takes a row of a listing apart. It keeps the first error, and reads nothing after that,
// so a caller reads all the fields and checks once.
type fields struct {
	*cursor
	example string
	err     error
}

func (f *fields) fail(what string) {
	if f.err == nil {
		f.err = f.expected(what, f.example)
	}
	f.rest = ""
}

// skip passes over each of the given marks in turn.
func (f *fields) skip(marks ...string) {
	for _, mark := range marks {
		if !f.take(mark) {
			f.fail(strconv.Quote(mark))
		}
	}
}

// unsigned reads a number that is at most limit.
func (f *fields) unsigned(what string, base int, limit uint64) uint64 {
	before := f.rest
	value, err := strconv.ParseUint(f.token(), base, 64)
	if err != nil || value > limit {
		f.rest = before
		f.fail(what)
	}
	return value
}

func (f *fields) lid(base int) wire.LID { return wire.LID(f.unsigned("a LID", base, 0xffff)) }

func (f *fields) portNumber(base int) wire.PortNum {
	before := f.rest
	const what = "a port number from 1 to 254"
	port := f.unsigned(what, base, MaxPorts)
	if port == 0 && f.err == nil {
		f.rest = before
		f.fail(what)
	}
	return wire.PortNum(port)
}

// guid reads hexadecimal digits that follow a mark, such as 0x.
func (f *fields) guid(mark string) wire.GUID {
	f.skip(mark)
	return wire.GUID(f.unsigned("a GUID", 16, 1<<64-1))
}

// nodeType reads one of the words that the listings have for the kinds of node.
func (f *fields) nodeType() wire.NodeType {
	before := f.rest
	nodeType := listedTypes[f.word()]
	if nodeType == 0 {
		f.rest = before
		f.fail("the kind of node")
	}
	return nodeType
}

var listedTypes = map[string]wire.NodeType{
	"SW": wire.Switch, "Switch": wire.Switch, "CA": wire.CA, "RT": wire.Router, "Rt": wire.Router, "Router": wire.Router,
}

// text reads up to the next white space.
func (f *fields) text(what string) string {
	text := f.span(func(b byte) bool { return b > ' ' })
	if text == "" {
		f.fail(what)
	}
	return text
}

// upTo returns the text before the first mark, and passes over both.
func (f *fields) upTo(mark string) string { return f.cutAt(strings.Index(f.rest, mark), mark) }

// upToLast is upTo for the last mark on the line. The programs do not escape marks that a description holds.
func (f *fields) upToLast(mark string) string { return f.cutAt(strings.LastIndex(f.rest, mark), mark) }

func (f *fields) cutAt(i int, mark string) string {
	if i < 0 {
		f.rest = ""
		f.fail(strconv.Quote(mark))
		return ""
	}
	text := f.rest[:i]
	f.rest = f.rest[i+len(mark):]
	return text
}

// finish returns the first error, and makes sure that only a comment is left.
func (f *fields) finish() error {
	err := cmp.Or(f.err, f.end())
	// Descriptions may hold any mark, so a row that was cut can go wrong before its end.
	f.ranOut = err != nil
	return err
}
