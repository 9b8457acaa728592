package goal

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/hca/workload/job"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/sim"
)

const copyAgain = "the file may be cut short, so copy it again in full"

// parser reads a file into a graph, one statement to a line.
type parser struct {
	graph
	header     input.Position
	blockLines []int // By rank: where its block begins, or 0.
	blocks     int
	warnings   []error

	// These describe the block that is being read.
	inBlock     bool
	rank        job.Rank
	labels      map[string]opIndex
	computation sim.Duration
}

func (p *parser) parse(text string) error {
	var lines splitter
	at := input.Position{File: p.file}
	for line := range strings.Lines(text) {
		at.Line++
		s := statement{at: at, words: lines.split(at, line)}
		switch {
		case len(s.words) == 0:
			continue
		case p.ranks == 0:
			p.readHeader(&s)
		case p.inBlock:
			p.readInBlock(&s)
		case p.blocks == p.ranks && s.words[0] != "rank" && s.words[0] != "num_ranks":
			// LogGOPSim never reads so far, and so files with something after their last block work there.
			p.warnings = append(p.warnings, at.Errorf("ignored the rest of the file, which follows the last rank").Remedy("remove it"))
			return nil
		default:
			p.openBlock(&s)
		}
		if err := s.end(); err != nil {
			return err
		}
	}
	at.Line = max(at.Line, 1)
	switch {
	case lines.comment.Line != 0:
		return lines.comment.Errorf("the comment that begins here never ends").Remedy("close it with */")
	case p.ranks == 0:
		return at.Errorf("the file holds no schedule").Remedy(`a GOAL file begins with "num_ranks N"`)
	case p.inBlock:
		return at.Errorf("the file ends within the block of rank %d", p.rank).Remedy("close it with }; or " + copyAgain)
	case p.blockLines[p.ranks-1] == 0:
		return at.Errorf("the file ends without a block for rank %d, the last of num_ranks", p.ranks-1).Remedy("lower num_ranks; or " + copyAgain)
	}
	return nil
}

func (p *parser) readHeader(s *statement) {
	s.form = `"num_ranks N" as the first statement`
	s.expect("num_ranks")
	p.ranks, p.header = int(s.number("the number of ranks", maxRanks)), s.at
	if p.ranks == 0 {
		s.fail(s.at.Errorf("the schedule has no ranks").Remedy("give it at least one"))
	}
	p.blockLines = make([]int, p.ranks)
}

func (p *parser) openBlock(s *statement) {
	s.form = `"rank R {" to begin a block`
	s.expect("rank")
	p.rank = p.readRank(s)
	s.expect("{")
	if earlier := p.blockLines[p.rank]; earlier != 0 {
		s.fail(s.at.Errorf("rank %d already has a block, at line %d", p.rank, earlier).Remedy("join the two"))
	}
	p.blockLines[p.rank], p.blocks = s.at.Line, p.blocks+1
	p.inBlock, p.labels, p.computation = !s.skip("}"), map[string]opIndex{}, 0
}

func (p *parser) readRank(s *statement) job.Rank {
	rank := s.number("a rank", math.MaxUint32)
	if rank >= uint64(p.ranks) {
		s.fail(s.at.Errorf("there is no rank %d", rank).Remedy("use 0 to %d, or raise num_ranks at line %d", p.ranks-1, p.header.Line))
		return 0
	}
	return job.Rank(rank)
}

func (p *parser) readInBlock(s *statement) {
	s.form = `one statement to a line: send, recv, calc, "A requires B", "A irequires B" or }`
	second := ""
	if len(s.words) > 1 {
		second = s.words[1]
	}
	switch {
	case s.skip("}"):
		p.inBlock = false
	case second == ":":
		label := s.next("a label")
		s.expect(":")
		p.define(s, label)
		p.readOperation(s, label)
	case second == "requires" || second == "irequires":
		s.form = `"A ` + second + ` B", with two labels`
		d := dependency{waiter: p.readLabel(s), line: int32(s.at.Line), onStart: second == "irequires"}
		s.expect(second)
		d.on = p.readLabel(s)
		p.dependencies = append(p.dependencies, d)
	case s.words[0] == "rank":
		s.fail(s.at.Errorf("the block of rank %d is still open", p.rank).Remedy("close it with } before this line"))
	default:
		p.readOperation(s, "")
	}
}

// define gives a label to the operation that is read next.
func (p *parser) define(s *statement, label string) {
	isLetter := func(r rune) bool { return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' }
	isOther := func(r rune) bool { return !isLetter(r) && r != '_' && (r < '0' || r > '9') }
	if !isLetter(rune(label[0])) || strings.ContainsFunc(label, isOther) {
		s.fail(s.at.Errorf("%.40q cannot be a label", label).Remedy("start with a letter, and go on with letters, digits or underscores"))
	}
	if earlier, taken := p.labels[label]; taken {
		s.fail(s.at.Errorf("rank %d already has the label %.40q, at line %d", p.rank, label, p.operations[earlier].line).Remedy("rename one of them"))
	}
	p.labels[label] = opIndex(len(p.operations))
}

func (p *parser) readLabel(s *statement) opIndex {
	label := s.next("a label")
	index, defined := p.labels[label]
	if !defined && s.err == nil {
		err := s.at.Errorf("rank %d has no label %.40q before this line", p.rank, label)
		s.fail(err.Remedy("define it earlier in the same block%s", p.suggestLabel(label)))
	}
	return index
}

func (p *parser) suggestLabel(label string) string {
	// Among many numbered labels the nearest one says nothing, and is slow to find.
	const mostLabels, longestLabel = 100, 40
	if len(p.labels) <= mostLabels && len(label) <= longestLabel {
		if nearest, found := input.Nearest(label, slices.Sorted(maps.Keys(p.labels))); found {
			return `, or did you mean "` + nearest + `"?`
		}
	}
	return ""
}

func (p *parser) readOperation(s *statement, label string) {
	o := operation{label: label, line: int32(s.at.Line), rank: p.rank}
	switch verb := s.next("send, recv or calc"); verb {
	case "send":
		s.form, o.kind = `"send SIZEb to RANK", and then any of "tag T", "cpu C" and "nic I"`, job.Send
		o.size = readSize(s)
		s.expect("to")
		if s.skip("-1") {
			s.fail(s.at.Errorf("only a receive can have any rank as its peer").Remedy("name the rank to send to"))
		}
		o.peer = p.readRank(s)
	case "recv":
		s.form, o.kind = `"recv SIZEb from RANK", and then any of "tag T", "cpu C" and "nic I"`, job.Receive
		o.size = readSize(s)
		s.expect("from")
		if o.peer = job.AnyRank; !s.skip("-1") {
			o.peer = p.readRank(s)
		}
	case "calc":
		s.form, o.kind = `"calc NANOSECONDS", which "cpu C" may follow`, job.Compute
		o.time = sim.Duration(s.number("a time in nanoseconds", uint64(maxComputation/sim.Nanosecond))) * sim.Nanosecond
		if p.computation += o.time; p.computation > maxComputation {
			s.fail(s.at.Errorf("rank %d computes for more than the limit of 30 days", p.rank).Remedy("check that the times are in nanoseconds"))
		}
	default:
		s.unexpected("a statement", verb)
	}
	o.readOptions(s)
	if len(p.operations) == maxOperations {
		s.fail(s.at.Errorf("the schedule has more than the limit of %d operations", maxOperations).Remedy("replay a shorter part of it"))
	}
	p.operations = append(p.operations, o)
}

func readSize(s *statement) int64 {
	const what = "a size in bytes"
	word := s.next(what)
	digits, hasUnit := strings.CutSuffix(word, "b")
	if !hasUnit && !s.skip("b") {
		s.unexpected("a size such as 64b", word)
	}
	return int64(s.parseNumber(what, digits, job.MaxSize))
}

// readOptions takes each option at most once, in any order.
func (o *operation) readOptions(s *statement) {
	var hasTag, hasCPU, hasNIC bool
	for isMessage := o.kind != job.Compute; ; {
		switch {
		case isMessage && !hasTag && s.skip("tag"):
			if hasTag, o.tag = true, job.AnyTag; !s.skip("-1") {
				o.tag = job.Tag(s.number("a tag", math.MaxUint32))
			}
		case !hasCPU && s.skip("cpu"):
			hasCPU, o.cpu = true, job.CPU(s.number("a cpu", math.MaxUint8))
		case isMessage && !hasNIC && s.skip("nic"):
			hasNIC = true
			s.number("a nic", math.MaxUint8)
		default:
			return
		}
	}
}
