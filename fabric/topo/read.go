package topo

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
)

const (
	// maxFileBytes bounds a file with all that it includes. A full subnet takes about 20 MB.
	maxFileBytes = 128 << 20
	// maxLineBytes leaves room for the longest path that Linux has. ibsim stops at 255.
	maxLineBytes = 8192
	// maxIgnored ends the reading of the wrong file, such as a log.
	maxIgnored  = 10_000
	maxCommands = 1 << 18
)

// ReadFile reads the output of ibnetdiscover, or a net file of ibsim. An error gives the file, the
// line, the cause and a remedy. What is odd but can be understood goes to [Topology.Warnings].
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
	return parse(name, text)
}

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

// reader gathers nodes and port lines. Cables are joined once all are known.
type reader struct {
	builder  Builder
	records  []record // By node.
	aliases  map[string]Endpoint
	commands []Command
	warnings input.Warnings

	at       input.Position
	unended  input.Position // A last line without a line end.
	current  *Node          // The node whose port lines may follow.
	settings settings

	open      []fs.FileInfo // The chain of files that are being read.
	includes  int
	bytesRead int
	ignored   int // Lines.
}

func parse(name string, text []byte) (*Topology, error) {
	r := &reader{aliases: make(map[string]Endpoint), settings: defaultSettings()}
	if info, err := os.Stat(name); err == nil {
		r.open = append(r.open, info)
	}
	if err := r.readLines(name, string(text)); err != nil {
		return nil, err
	}
	if at := r.settings.next.since; at.Line != 0 {
		return nil, at.Errorf("the file is cut short: it ends before the node that this line introduces").Remedy(copyAgain)
	}
	if len(r.records) == 0 {
		return nil, input.Position{File: name}.Errorf("the file has no Switch, Ca or Rt record").
			Remedy("give the output of ibnetdiscover, run without -l or -p, or a net file of ibsim")
	}
	if err := r.joinCables(); err != nil {
		return nil, err
	}
	t, culprit, err := r.builder.build()
	if err != nil {
		return nil, r.records[culprit.index].at.Locate(err)
	}
	t.warnings, t.commands = r.warnings.List(), r.commands
	return t, nil
}

const copyAgain = "copy it again in full, or run ibnetdiscover again"

func (r *reader) readLines(name, text string) error {
	r.bytesRead += len(text)
	r.current = nil
	at := input.Position{File: name}
	for line := range strings.Lines(text) {
		at.Line++
		r.at = at
		if !strings.HasSuffix(line, "\n") {
			r.unended = at
		}
		if len(line) > maxLineBytes {
			return at.Errorf("the line is longer than the limit of %d bytes", maxLineBytes).Remedy("check that it is the right file")
		}
		c := cursor{rest: strings.TrimSpace(line)}
		err := r.readLine(&c)
		if err != nil && c.ranOut && r.unended == at {
			return at.Errorf("the file is cut short in the middle of this line").Remedy(copyAgain)
		}
		if err != nil {
			return at.Locate(err)
		}
	}
	r.current = nil
	return nil
}

var recordTypes = map[string]wire.NodeType{"switch": wire.Switch, "ca": wire.CA, "hca": wire.CA, "rt": wire.Router}

func (r *reader) readLine(c *cursor) error {
	line := c.rest
	if line == "" || line[0] == '#' {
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
	case keyword == "include" && alone:
		return r.readInclude(c)
	case keyword == "do" && alone && next != 0:
		return r.keepCommand(c.rest)
	case next == '=' || next == '+':
		return r.readDirective(c, keyword)
	case keyword == "chassis" || keyword == "hostname" || strings.HasPrefix(line, "Non-Chassis"):
		// The headings of "ibnetdiscover -g" group nodes and add nothing to them.
	case word != "" && c.digits() != "" && c.peek() == '"':
		// To ignore a misspelt header would hand its ports to the node before.
		return refuse("%.40q is not a kind of node", word).Remedy("%s", input.Suggest(word, []string{"Switch", "Ca", "Hca", "Rt"}))
	default:
		return r.ignore(r.at.Errorf("ignored a line that is no part of a topology: %.60q", line).
			Remedy("remove it, or start it with #"))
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

// ignore passes over a line with a warning.
func (r *reader) ignore(warning *input.Error) error {
	if r.ignored++; r.ignored > maxIgnored {
		return refuse("more than %d lines so far are no part of a topology", maxIgnored).
			Remedy("check that it is the right file, or start them with #")
	}
	r.warnings.Add(warning)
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
