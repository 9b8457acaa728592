package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios"
)

// MaxShards bounds the number of shares of a sweep.
const MaxShards = 100_000

// Shard is one of several shares of some runs. A report of one holds it, so that [Merge] can tell what belongs together.
type Shard struct {
	// Index counts from 1 to Count.
	Index int `json:"number"`
	Count int `json:"count"`
	// Runs is the number of runs in all shards together.
	Runs      int      `json:"total_runs"`
	Scenarios []string `json:"scenarios"`
	// Fingerprint stands for the scenarios' text, the files that they read and the values that were set.
	Fingerprint string `json:"fingerprint"`
	// Release is that of ibfab. Results repeat only within one.
	Release string `json:"release"`
}

// ParseShard reads "I/N".
func ParseShard(text string) (Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(first)
	count, countErr := strconv.Atoi(second)
	if indexErr != nil || countErr != nil || text != fmt.Sprintf("%d/%d", index, count) || index < 1 || index > count || count > MaxShards {
		return Shard{}, fmt.Errorf("%q is not a shard; write I/N, such as 2/8, without leading zeros and with I from 1 to N and N up to %d", text, MaxShards)
	}
	return Shard{Index: index, Count: count}, nil
}

// Holds reports whether the run of an index, from 0, is in the shard. Shards take turns, as neighbors tend to cost alike.
func (s Shard) Holds(run int) bool { return run%s.Count == s.Index-1 }

// Part is the report of a shard, with the file that it was read from.
type Part struct {
	File   string
	Report *Report
}

type checkedPart struct {
	Part
	shard Shard
}

func (p checkedPart) errorf(format string, args ...any) *input.Error {
	return input.Position{File: p.File}.Errorf(format, args...)
}

// Merge joins the reports of all shards, in any order, into what one run of the whole would have given.
// Its error names every shard that is missing, repeated, cut short or of something else.
func Merge(parts []Part) (*Report, error) {
	shards, problems := readShards(parts)
	if len(shards) == 0 {
		return nil, errors.Join(append(problems, errors.New("there is no shard to merge"))...)
	}
	model := commonest(shards)
	var runs []*scenarios.Result
	files := make(map[int]string)
	for _, p := range shards {
		if err := p.checkBelongsWith(model); err != nil {
			problems = append(problems, err)
			continue
		}
		if first, repeated := files[p.shard.Index]; repeated {
			problems = append(problems, p.errorf("shard %d/%d is repeated: %s holds it too", p.shard.Index, p.shard.Count, first).
				Remedy("give it once"))
			continue
		}
		files[p.shard.Index] = p.File
		problems, runs = append(problems, p.checkWhole()), append(runs, p.Report.Runs...)
	}
	if err := errors.Join(append(problems, checkNoneMissing(files, model.shard.Count))...); err != nil {
		return nil, err
	}
	return NewReport(runs, nil), nil
}

func readShards(parts []Part) (shards []checkedPart, problems []error) {
	for _, part := range parts {
		p := checkedPart{part, *cmp.Or(part.Report.Shard, new(Shard))}
		if s := p.shard; s.Index < 1 || s.Index > s.Count || s.Count > MaxShards || s.Runs < 0 {
			problems = append(problems, p.errorf("this result is not that of a shard").Remedy("make it with ibfab run --shard I/N --json"))
		} else {
			shards = append(shards, p)
		}
	}
	return shards, problems
}

// commonest returns a part of the sweep that most are of, so that the stray one takes the blame even if it comes first.
func commonest(parts []checkedPart) checkedPart {
	sweepOf := func(p checkedPart) string {
		s := p.shard
		return fmt.Sprint(s.Scenarios, s.Runs, s.Count, s.Fingerprint, s.Release)
	}
	votes := make(map[string]int)
	for _, p := range parts {
		votes[sweepOf(p)]++
	}
	return slices.MaxFunc(parts, func(a, b checkedPart) int { return votes[sweepOf(a)] - votes[sweepOf(b)] })
}

func (p checkedPart) checkBelongsWith(model checkedPart) error {
	s, want := p.shard, model.shard
	switch {
	case !slices.Equal(s.Scenarios, want.Scenarios):
		return p.errorf("this shard is from another scenario: %s, where %s has %s", input.List(s.Scenarios), model.File, input.List(want.Scenarios)).
			Remedy("leave it out")
	case s.Fingerprint != want.Fingerprint || s.Runs != want.Runs:
		return p.errorf("this shard is from another scenario than %s: their text, files, seed or variables differ", model.File).
			Remedy("run all shards with the same files and flags")
	case s.Release != want.Release:
		return p.errorf("this shard was run by ibfab %s, and %s by %s", s.Release, model.File, want.Release).
			Remedy("run all shards with one release")
	case s.Count != want.Count:
		return p.errorf("this is one of %d shards, and %s one of %d", s.Count, model.File, want.Count).Remedy("run all with the same N")
	}
	return nil
}

func (p checkedPart) checkWhole() error {
	next := p.shard.Index - 1
	for _, run := range p.Report.Runs {
		if run.Index != next || run.Partial {
			next = -1
			break
		}
		next += p.shard.Count
	}
	if p.Report.Partial || next < p.shard.Runs || next >= p.shard.Runs+p.shard.Count {
		return p.errorf("shard %d/%d was interrupted, or does not hold its share of the runs", p.shard.Index, p.shard.Count).
			Remedy("run it again")
	}
	return nil
}

func checkNoneMissing(files map[int]string, count int) error {
	var missing []string
	for index := 1; index <= count; index++ {
		if _, present := files[index]; !present {
			missing = append(missing, fmt.Sprintf("%d/%d", index, count))
		}
	}
	switch len(missing) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("shard %s is missing; add its file, or run it with --shard %[1]s", missing[0])
	}
	return fmt.Errorf("shards %s are missing; add their files, or run each with --shard", input.List(missing))
}
