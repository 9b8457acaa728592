package sim

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// crew does a fixed set of jobs in rounds, on the caller's thread and on helpers.
//
// A job belongs to whoever claims it first, so a helper that has no core holds nobody up: the caller does its share.
// Rounds are microseconds apart, too close for sleeping in between, so threads spin briefly before they sleep.
type crew struct {
	work    func(job int)
	claimed []claim
	round   signal
	done    signal // Counts the jobs of all rounds.
	leaving atomic.Bool
	looks   patience // The caller's.
	helpers sync.WaitGroup
}

type claim struct {
	round   atomic.Uint64
	failure func() // Repeats the job's panic.
	_       [48]byte
}

func newCrew(jobs int, work func(job int)) *crew {
	c := &crew{work: work, claimed: make([]claim, jobs), looks: mostPatience}
	c.round.changed.L, c.done.changed.L = &c.round.mutex, &c.done.mutex
	threads := min(jobs, runtime.GOMAXPROCS(0))
	for helper := 1; helper < threads; helper++ {
		c.helpers.Go(func() {
			looks := mostPatience
			for round := c.round.await(1, &looks); !c.leaving.Load(); round = c.round.await(round+1, &looks) {
				c.share(round, helper*jobs/threads)
			}
		})
	}
	return c
}

// run does every job once. If any panics, so does run.
func (c *crew) run() {
	round := c.round.raise()
	c.share(round, 0)
	c.done.await(round*uint64(len(c.claimed)), &c.looks)
	for i := range c.claimed {
		if fail := c.claimed[i].failure; fail != nil {
			fail()
		}
	}
}

// share does the jobs that nobody has claimed. Each thread starts at its own, whose data is in its cache.
func (c *crew) share(round uint64, first int) {
	for i := range c.claimed {
		job := (first + i) % len(c.claimed)
		if last := &c.claimed[job].round; last.Load() == round-1 && last.CompareAndSwap(round-1, round) {
			c.do(job)
		}
	}
}

func (c *crew) do(job int) {
	defer c.done.raise()
	defer func() {
		if cause := recover(); cause != nil {
			c.claimed[job].failure = func() { panic(cause) }
		}
	}()
	c.work(job)
}

func (c *crew) dismiss() {
	c.leaving.Store(true)
	c.round.raise()
	c.helpers.Wait()
}

// signal is a count that threads can wait for.
type signal struct {
	count    atomic.Uint64
	sleepers atomic.Int32
	mutex    sync.Mutex
	changed  sync.Cond
	_        [64]byte
}

// patience is how often a thread looks at a signal before it sleeps. Waking takes as long as a window's work, so it
// looks for up to a millisecond while that pays. Where threads lack cores it does not, and patience wears thin.
type patience int

const leastPatience, mostPatience patience = 1 << 15, 1 << 21

func (s *signal) raise() uint64 {
	count := s.count.Add(1)
	if s.sleepers.Load() > 0 {
		s.mutex.Lock()
		s.changed.Broadcast()
		s.mutex.Unlock()
	}
	return count
}

// await returns the count once it has reached least.
func (s *signal) await(least uint64, looks *patience) uint64 {
	for range *looks {
		if count := s.count.Load(); count >= least {
			*looks = min(*looks+*looks/8, mostPatience)
			return count
		}
	}
	*looks = max(*looks/2, leastPatience)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.sleepers.Add(1)
	defer s.sleepers.Add(-1)
	for s.count.Load() < least {
		s.changed.Wait()
	}
	return s.count.Load()
}
