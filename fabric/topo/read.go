package topo

import (
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
)

const (
	// maxFileBytes bounds a file with all that it includes. A full subnet takes about 20 MB.
	maxFileBytes = 128 << 20
	maxCommands  = 1 << 18
)

// ReadFile reads the output of ibnetdiscover (with or without -p) or of iblinkinfo (with or without -l),
// OpenSM's opensm-subnet.lst, or a net file of ibsim. It tells them apart by their content. An error gives the file,
// the line, the cause and a remedy. What is odd but can be understood, and what a form lacks, go to [Topology.Warnings].
func ReadFile(path string) (*Topology, error) {
	text, err := input.ReadFile(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

// Read is [ReadFile] for a stream, which messages call by name.
func Read(name string, r io.Reader) (*Topology, error) {
	text, err := input.Read(name, r, maxFileBytes)
	if err != nil {
		return nil, err
	}
	t, err := parse(name, text)
	if err == nil {
		t.files = t.files[1:] // The stream is no file.
	}
	return t, err
}

// Files returns the paths of the file that the topology was read from, and of those that it included.
func (t *Topology) Files() []string { return slices.Clone(t.files) }

// Recognize reports whether some line of a text belongs to a topology, in any form that [ReadFile] takes.
// The text may be just the start of a file.
func Recognize(text []byte) bool {
	_, found := detectForm(string(text), math.MaxInt)
	return found
}

// recordStart matches a node's header, or an include, in the form of plain ibnetdiscover and ibsim.
var recordStart = regexp.MustCompile(`(?i)^((switch|ca|hca|rt)\s*\d\w*|include)\s*"`)

// detectForm returns the form of the first row of a listing in the text, or nil if the text is made of records.
// Records say more, so they win in a terminal's log that holds both.
//
// It gives up, and finds nothing, if more than maxUnknown lines in no form come before the first row. The reader of a
// listing refuses a text that has more than maxIgnored of them, so a caller that goes on to read need look no further.
func detectForm(text string, maxUnknown int) (form *listingForm, found bool) {
	unknown := 0
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(plainSpaces(line[:min(len(line), maxLineBytes)]))
		if line == "" || line[0] == '#' || isProgress(line) {
			continue // Every form allows any number of these.
		}
		// The search for a quotation mark spares most lines the much slower regular expression.
		if strings.Contains(line, `"`) && recordStart.MatchString(line) {
			return nil, true
		}
		for i := 0; form == nil && i < len(listingForms); i++ {
			if listingForms[i].begins(line) {
				form = &listingForms[i]
			}
		}
		if form == nil {
			if unknown++; unknown > maxUnknown {
				return nil, false
			}
		}
	}
	return form, form != nil
}

// plainSpaces replaces the no-break spaces with which web pages keep columns in line.
func plainSpaces(line string) string { return strings.ReplaceAll(line, "\u00a0", " ") }

// Warnings returns the oddities that were tolerated in the topology's file.
func (t *Topology) Warnings() []error { return slices.Clone(t.warnings) }

// Command is a line for ibsim's console, which a file gave after "do".
type Command struct {
	Text string
	File string
	Line int
}

// Commands returns the console commands in the topology's file. Reading does not run them.
func (t *Topology) Commands() []Command { return slices.Clone(t.commands) }

// reader reads the records of plain ibnetdiscover and of ibsim. It gathers nodes and port lines, and joins
// the cables once all are known.
type reader struct {
	source
	builder  Builder
	records  []record // By node.
	aliases  map[string]Endpoint
	commands []Command
	current  *Node // The node whose port lines may follow.
	settings settings

	open      []fs.FileInfo // The chain of files that are being read.
	files     []string      // Each file that was read, as often as it was.
	bytesRead int
}

func parse(name string, text []byte) (*Topology, error) {
	whole := string(text)
	if form, _ := detectForm(whole, maxIgnored); form != nil {
		return parseListing(name, whole, form)
	}
	return parseRecords(name, whole)
}

func parseRecords(name, text string) (*Topology, error) {
	r := &reader{aliases: make(map[string]Endpoint), settings: defaultSettings()}
	if info, err := os.Stat(name); err == nil {
		r.open = append(r.open, info)
	}
	if err := r.readLines(name, text); err != nil {
		return nil, err
	}
	if at := r.settings.next.since; at.Line != 0 {
		return nil, at.Errorf("the file is cut short: it ends before the node that this line introduces").Remedy(copyAgain)
	}
	if len(r.records) == 0 {
		return nil, input.Position{File: name}.Errorf("the file has no Switch, Ca or Rt record").
			Remedy("give the output of ibnetdiscover (without -l) or iblinkinfo, opensm-subnet.lst, or a net file of ibsim")
	}
	if err := r.joinCables(); err != nil {
		return nil, err
	}
	t, culprit, err := r.builder.build()
	if err != nil {
		return nil, r.records[culprit.index].at.Locate(err)
	}
	slices.Sort(r.files[1:])
	t.warnings, t.commands, t.files = r.warnings.List(), r.commands, slices.Compact(r.files)
	return t, nil
}

func (r *reader) readLines(name, text string) error {
	r.files, r.bytesRead = append(r.files, name), r.bytesRead+len(text)
	r.current = nil
	err := r.eachLine(name, text, r.readLine)
	r.current = nil
	return err
}

var recordTypes = map[string]wire.NodeType{"switch": wire.Switch, "ca": wire.CA, "hca": wire.CA, "rt": wire.Router}

func (r *reader) readLine(c *cursor) error {
	line := c.rest
	if line[0] == '#' {
		r.noteInitiator(line)
		return nil
	}
	if isPortLine(line) {
		return r.readPortLine(c)
	}
	word := c.word()
	keyword := strings.ToLower(word)
	nodeType, isRecord := recordTypes[keyword]
	// A prompt such as "ca01:~ #" starts with a keyword too.
	alone := c.atWordEnd()
	switch next := c.peek(); {
	case isRecord && alone && (next == 0 || next == '"' || next == '-' || isDigit(next)):
		return r.readHeader(c, nodeType)
	case isRecord && recordStart.MatchString(line): // A terminal's log may have lost the tab after the keyword.
		return r.readHeader(c, nodeType)
	case keyword == "include" && alone:
		return r.readInclude(c)
	case keyword == "do" && alone && next != 0:
		return r.keepCommand(c.rest)
	case word != "" && (next == '=' || next == '+'):
		return r.readDirective(c, keyword)
	case keyword == "chassis" || keyword == "hostname" || strings.HasPrefix(line, "Non-Chassis"):
		// The headings of "ibnetdiscover -g" group nodes and add nothing to them.
	case word != "" && c.digits() != "" && c.peek() == '"':
		// To ignore a misspelt header would hand its ports to the node before.
		return refuse("%.40q is not a kind of node", word).Remedy("%s", input.Suggest(word, []string{"Switch", "Ca", "Hca", "Rt"}))
	default:
		return r.ignoreLine(line)
	}
	return nil
}

// noteInitiator reads the comment in which ibnetdiscover names the port that it ran on. The first such comment counts.
func (r *reader) noteInitiator(comment string) {
	if t := &r.builder.t; t.initiator == 0 && strings.Contains(comment, "Initiated from") {
		var node, port uint64
		if _, err := fmt.Sscanf(comment, "# Initiated from node %x port %x", &node, &port); err == nil {
			t.initiator = wire.GUID(port)
		}
	}
}

func (r *reader) keepCommand(text string) error {
	if len(r.commands) == maxCommands {
		return refuse("the file is beyond the limit of %d commands", maxCommands).Remedy("give fewer")
	}
	r.commands = append(r.commands, Command{strings.Clone(text), r.at.File, r.at.Line})
	return nil
}

// isPortLine tells a port line, even a damaged one, from a prompt such as "[root@head ~]#".
func isPortLine(line string) bool {
	c := cursor{rest: strings.TrimPrefix(line, "@")}
	if !c.take("[") {
		return false
	}
	c.digits()
	bracketed, _, _ := strings.Cut(c.rest, "]")
	return c.peek() == 0 || c.peek() == ']' || strings.Contains(c.rest, `"`) && !strings.Contains(bracketed, "@")
}
