//go:build unix

// Yardstick measures how fast this machine runs a fixed, simulator-like job,
// so that simulation rates can be compared between machines.
//
// The job is the classic hold model: 10,000 events are pending in a
// container/heap, and each step removes the earliest and schedules it again a
// pseudo-random time later. The program prints one number: events per user CPU
// second. A rate "in yardsticks" is that rate divided by this number, both
// measured in turn on the same machine.
//
// Run it with "go run ./cmd/internal/tools/yardstick" on a Unix system. Any change to the job changes
// the unit and voids every figure recorded in it.
package main

import (
	"container/heap"
	"fmt"
	"log"
	"syscall"
	"time"
)

const (
	pending = 10_000
	steps   = 8_000_000
	// finalTime is the time of the last event: proof that the job is unchanged.
	finalTime = 419566395
)

type event struct{ at uint64 }

type queue []*event

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].at < q[j].at }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(x any)        { *q = append(*q, x.(*event)) }

func (q *queue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	*q = (*q)[:last]
	return e
}

// delays is a linear congruential generator of delays in [1, 2^20].
type delays uint64

func (d *delays) next() uint64 {
	*d = *d*6364136223846793005 + 1442695040888963407
	return uint64(*d>>44) + 1
}

func userTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatalf("yardstick: reading CPU time: %v", err)
	}
	return time.Duration(usage.Utime.Nano())
}

func main() {
	d := delays(1)
	q := make(queue, 0, pending)
	for range pending {
		heap.Push(&q, &event{at: d.next()})
	}

	var now uint64
	start := userTime()
	for range steps {
		e := heap.Pop(&q).(*event)
		now = e.at
		e.at += d.next()
		heap.Push(&q, e)
	}
	elapsed := userTime() - start

	if now != finalTime {
		log.Fatalf("yardstick: the job has changed: it ended at %d, not %d", now, finalTime)
	}
	fmt.Printf("%.0f\n", steps/elapsed.Seconds())
}
