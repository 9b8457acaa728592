// Package goal reads schedules in GOAL, the text format of LogGOPSim, for package job to run.
//
// It refuses what LogGOPSim would wrap round or wait on for ever: a number that overflows, a message without a partner, and
// operations that wait for each other. Its names may change in any release.
//
// Limitations: a rank has one adapter, so "nic" is checked and has no effect. The binary form that txt2bin writes is not read.
package goal

import (
	"fmt"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/workload/job"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/sim"
)

// Limits on a file.
const (
	maxFileBytes  = 512 << 20
	maxRanks      = uint64(wire.MaxUnicastLID)
	maxOperations = 1 << 23
	// maxComputation bounds the sum of a rank's computations. It is the longest that a run can be, and far from overflowing the clock.
	maxComputation = 30 * 24 * sim.Hour
)

// File is a GOAL file that has been read and checked.
type File struct {
	Schedule *job.Schedule
	// Header is the place of num_ranks.
	Header   input.Position
	Warnings []error
}

// ReadFile reads the file at a path.
func ReadFile(path string) (*File, error) {
	text, err := input.ReadFile(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, string(text))
}

// Parse reads the text of a file, which errors call by name.
func Parse(name, text string) (*File, error) {
	p := &parser{graph: graph{file: name}}
	if err := p.parse(text); err != nil {
		return nil, err
	}
	if err := p.checkMessages(); err != nil {
		return nil, err
	}
	if err := p.checkProgress(); err != nil {
		return nil, err
	}
	return &File{Schedule: p.schedule(), Header: p.header, Warnings: p.warnings}, nil
}

// graph holds the statements of all ranks, in the order of the file.
type graph struct {
	file         string
	ranks        int
	operations   []operation
	dependencies []dependency
}

// opIndex is a place in graph.operations.
type opIndex int32

type operation struct {
	label string
	size  int64
	time  sim.Duration
	line  int32
	rank  job.Rank
	peer  job.Rank
	tag   job.Tag
	cpu   job.CPU
	kind  job.Kind
}

// dependency keeps one operation from starting before another has ended, or has started.
type dependency struct {
	waiter, on opIndex
	line       int32
	onStart    bool
}

func (g *graph) at(line int32) input.Position { return input.Position{File: g.file, Line: int(line)} }

// name is what messages call the operation.
func (o *operation) name() string {
	if o.label != "" {
		return o.label
	}
	return fmt.Sprintf("line %d", o.line)
}

func (g *graph) schedule() *job.Schedule {
	s, ids := job.NewSchedule(g.ranks), make([]job.OpID, len(g.operations))
	for i := range g.operations {
		o := &g.operations[i]
		ids[i] = s.Add(o.rank, job.Op{Kind: o.kind, CPU: o.cpu, Peer: o.peer, Tag: o.tag, Size: o.size, Time: o.time, Label: o.name()})
	}
	for _, d := range g.dependencies {
		require := s.Require
		if d.onStart {
			require = s.RequireStart
		}
		require(g.operations[d.waiter].rank, ids[d.waiter], ids[d.on])
	}
	return s
}
