package goal

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/hca/workload/job"
	"github.com/ibfab/ibfab/internal/input"
)

// envelope is what messages and receives are matched by. That of a receive may hold wildcards.
type envelope struct {
	from, to job.Rank
	tag      job.Tag
}

func (o *operation) envelope() envelope {
	if o.kind == job.Send {
		return envelope{o.rank, o.peer, o.tag}
	}
	return envelope{o.peer, o.rank, o.tag}
}

// receivers returns the envelopes of the receives that can take a message, from the most particular to the least.
func (e envelope) receivers() [4]envelope {
	return [...]envelope{e, {e.from, e.to, job.AnyTag}, {job.AnyRank, e.to, e.tag}, {job.AnyRank, e.to, job.AnyTag}}
}

// checkMessages refuses a send or a receive that can have no partner.
//
// It pairs the most particular receives first. That finds a partner for all whenever there is one, except at a rank that has both
// receives from any source and receives of any tag. There only the totals are compared, and the run reports a receive that is left.
func (g *graph) checkMessages() error {
	type tally struct {
		surplus           int // Of sends over receives.
		anySource, anyTag bool
	}
	tallies, open := make([]tally, g.ranks), map[envelope]int{}
	var sends []opIndex
	for i := range g.operations {
		switch o := &g.operations[i]; o.kind {
		case job.Send:
			sends = append(sends, opIndex(i))
			tallies[o.peer].surplus++
		case job.Receive:
			t := &tallies[o.rank]
			t.surplus--
			t.anySource = t.anySource || o.peer == job.AnyRank && o.tag != job.AnyTag
			t.anyTag = t.anyTag || o.peer != job.AnyRank && o.tag == job.AnyTag
			open[o.envelope()]++
		}
	}
	for pass := range len(envelope{}.receivers()) {
		sends = slices.DeleteFunc(sends, func(send opIndex) bool {
			receiver := g.operations[send].envelope().receivers()[pass]
			found := open[receiver] > 0
			if found {
				open[receiver]--
			}
			return found
		})
	}
	certain := func(e envelope) bool {
		t := tallies[e.to]
		return t.surplus != 0 || !t.anySource || !t.anyTag
	}
	for _, send := range sends {
		if o := &g.operations[send]; certain(o.envelope()) {
			return g.at(o.line).Errorf("rank %d has no receive left for this send from rank %d with %s", o.peer, o.rank, describeTag(o.tag)).
				Remedy("add one there, or correct the rank or the tag")
		}
	}
	for i := range slices.Backward(g.operations) { // Of equal receives, it is the last that goes without.
		if o := &g.operations[i]; o.kind == job.Receive && open[o.envelope()] > 0 && certain(o.envelope()) {
			return g.unmatchedReceive(o)
		}
	}
	return nil
}

func (g *graph) unmatchedReceive(o *operation) error {
	source := "any rank"
	if o.peer != job.AnyRank {
		source = fmt.Sprintf("rank %d", o.peer)
	}
	return g.at(o.line).Errorf("no send is left for this receive of rank %d, from %s with %s", o.rank, source, describeTag(o.tag)).
		Remedy("add one, or correct the rank or the tag")
}

func describeTag(tag job.Tag) string {
	if tag == job.AnyTag {
		return "tag -1"
	}
	return fmt.Sprintf("tag %d", tag)
}

// progress plays a schedule out under the kindest rules: every send ends at once, and a receive ends as soon as any send that fits
// it has started. What cannot end under those rules cannot end in a run.
type progress struct {
	*graph
	// An operation has two events, its start and its end. Unmet counts what each still waits for, and waiters lists the events that wait for it.
	unmet     []int32
	waiters   [][]event
	receiving map[envelope][]event // The ends of the receives for which no send has started.
}

// event is twice an operation's index for its start, and one more for its end.
type event int32

func startOf(op opIndex) event { return event(2 * op) }
func endOf(op opIndex) event   { return event(2*op + 1) }
func (e event) op() opIndex    { return opIndex(e / 2) }

func (d dependency) awaited() event {
	if d.onStart {
		return startOf(d.on)
	}
	return endOf(d.on)
}

// checkProgress refuses operations that wait for each other, within a rank or through messages.
func (g *graph) checkProgress() error {
	events := 2 * len(g.operations)
	p := &progress{graph: g, unmet: make([]int32, events), waiters: make([][]event, events), receiving: map[envelope][]event{}}
	for _, d := range g.dependencies {
		p.unmet[startOf(d.waiter)]++
		p.waiters[d.awaited()] = append(p.waiters[d.awaited()], startOf(d.waiter))
	}
	var ready []event
	for i := range g.operations {
		o, end := &g.operations[i], endOf(opIndex(i))
		if p.unmet[end]++; o.kind == job.Receive {
			p.unmet[end]++
			p.receiving[o.envelope()] = append(p.receiving[o.envelope()], end)
		}
		if start := startOf(opIndex(i)); p.unmet[start] == 0 {
			ready = append(ready, start)
		}
	}
	p.play(ready)
	if stuck := slices.IndexFunc(p.unmet, func(unmet int32) bool { return unmet > 0 }); stuck >= 0 {
		return p.explain(event(stuck))
	}
	return nil
}

func (p *progress) play(ready []event) {
	meet := func(waiters ...event) {
		for _, waiter := range waiters {
			if p.unmet[waiter]--; p.unmet[waiter] == 0 {
				ready = append(ready, waiter)
			}
		}
	}
	for len(ready) > 0 {
		e := ready[len(ready)-1]
		ready = ready[:len(ready)-1]
		if meet(p.waiters[e]...); e == endOf(e.op()) {
			continue
		}
		meet(endOf(e.op()))
		if o := &p.operations[e.op()]; o.kind == job.Send {
			for _, receiver := range o.envelope().receivers() {
				meet(p.receiving[receiver]...)
				delete(p.receiving, receiver)
			}
		}
	}
}

// explain follows what an event waits for until that comes round, and blames the last line on the circle.
func (p *progress) explain(stuck event) error {
	causes, senders := map[event]dependency{}, map[envelope]opIndex{}
	for _, d := range slices.Backward(p.dependencies) {
		if p.unmet[d.awaited()] > 0 {
			causes[startOf(d.waiter)] = d
		}
	}
	for i := range slices.Backward(p.operations) {
		if o := &p.operations[i]; o.kind == job.Send && p.unmet[startOf(opIndex(i))] > 0 {
			for _, receiver := range o.envelope().receivers() {
				senders[receiver] = opIndex(i)
			}
		}
	}
	var trail []event
	places := map[event]int{}
	for e := stuck; ; {
		if place, seen := places[e]; seen {
			return p.refuseCircle(trail[place:], causes)
		}
		places[e], trail = len(trail), append(trail, e)
		switch o, start := &p.operations[e.op()], startOf(e.op()); {
		case e == start:
			e = causes[e].awaited()
		case p.unmet[start] > 0:
			e = start
		default:
			send, found := senders[o.envelope()]
			if !found {
				return p.unmatchedReceive(o)
			}
			e = startOf(send)
		}
	}
}

func (p *progress) refuseCircle(circle []event, causes map[event]dependency) error {
	var names []string
	var line int32
	for _, e := range circle {
		o := &p.operations[e.op()]
		names, line = append(names, fmt.Sprintf("%.40s of rank %d", o.name(), o.rank)), max(line, causes[e].line)
	}
	if names = slices.Compact(names); len(names) > 1 && names[0] == names[len(names)-1] {
		names = names[:len(names)-1]
	}
	return p.at(line).Errorf("this closes a cycle, in which each operation waits for the next: %s", input.List(names)).
		Remedy("remove one of its dependencies")
}
