package sim

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// threadPool does a fixed set of jobs in rounds, on the caller's thread and on helper threads.
//
// Whichever thread claims a job first does it, so a helper that the system has not given a core delays nobody.
// Rounds are only microseconds apart, which is less than it takes to wake a thread, so threads spin before they sleep.
type threadPool struct {
	work    func(job int)
	claimed []claim
	round   signal
	done    signal // Counts the jobs of all rounds.
	closing atomic.Bool
	spins   spinLimit // That of the caller's thread.
	helpers sync.WaitGroup
}

type claim struct {
	round   atomic.Uint64
	failure func() // If the job has panicked, this panics again with the same cause.
	_       [48]byte
}

func newThreadPool(jobs int, work func(job int)) *threadPool {
	p := &threadPool{work: work, claimed: make([]claim, jobs), spins: mostSpins}
	p.round.changed.L, p.done.changed.L = &p.round.mutex, &p.done.mutex
	threads := min(jobs, runtime.GOMAXPROCS(0))
	for helper := 1; helper < threads; helper++ {
		p.helpers.Go(func() {
			spins := mostSpins
			for round := p.round.await(1, &spins); !p.closing.Load(); round = p.round.await(round+1, &spins) {
				p.share(round, helper*jobs/threads)
			}
		})
	}
	return p
}

// run does every job once. If any panics, so does run.
func (p *threadPool) run() {
	round := p.round.raise()
	p.share(round, 0)
	p.done.await(round*uint64(len(p.claimed)), &p.spins)
	for i := range p.claimed {
		if fail := p.claimed[i].failure; fail != nil {
			fail()
		}
	}
}

// share does the jobs that nobody has claimed. Each thread starts with the same job in every round,
// so that the data of that job stays in its cache.
func (p *threadPool) share(round uint64, first int) {
	for i := range p.claimed {
		job := (first + i) % len(p.claimed)
		if last := &p.claimed[job].round; last.Load() == round-1 && last.CompareAndSwap(round-1, round) {
			p.do(job)
		}
	}
}

func (p *threadPool) do(job int) {
	defer p.done.raise()
	defer func() {
		if cause := recover(); cause != nil {
			p.claimed[job].failure = func() { panic(cause) }
		}
	}()
	p.work(job)
}

func (p *threadPool) close() {
	p.closing.Store(true)
	p.round.raise()
	p.helpers.Wait()
}

// signal is a count that threads can wait for.
type signal struct {
	count    atomic.Uint64
	sleepers atomic.Int32
	mutex    sync.Mutex
	changed  sync.Cond
	_        [64]byte
}

// spinLimit is how many times a thread reads a signal before it sleeps. It grows to about a millisecond's worth
// while spinning ends in time. It shrinks when spinning does not, as when there are fewer cores than threads.
type spinLimit int

const leastSpins, mostSpins spinLimit = 1 << 15, 1 << 21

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
func (s *signal) await(least uint64, spins *spinLimit) uint64 {
	for range *spins {
		if count := s.count.Load(); count >= least {
			*spins = min(*spins+*spins/8, mostSpins)
			return count
		}
	}
	*spins = max(*spins/2, leastSpins)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.sleepers.Add(1)
	defer s.sleepers.Add(-1)
	for s.count.Load() < least {
		s.changed.Wait()
	}
	return s.count.Load()
}
