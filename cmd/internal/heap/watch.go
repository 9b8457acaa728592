// Package heap looks after the memory of the whole process, which a library must leave alone. It tunes the heap for large
// fabrics, and stops work that is about to run out of memory, which Go would answer with a crash.
//
// Limitations: under "ulimit", a single allocation that is larger than all the memory left still crashes, unless [MakeRoom]
// has foreseen it.
package heap

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/internal/memory"
	"github.com/ibfab/ibfab/scenarios"
)

// ShortError says that work was stopped for want of memory.
type ShortError struct {
	// Most is how many bytes the work could have had.
	Most int64
	// Abandoned is set if the work has not stopped. It goes on taking memory, so the process must exit at once.
	Abandoned bool
}

func (e *ShortError) Error() string {
	return fmt.Sprintf("short of memory: the work needs more than the %d MiB that are left for it; "+
		"make it smaller, raise ulimit or the job's limit, or use a larger machine", e.Most>>20)
}

// Shortage returns the error that [Watch] has canceled a context with, or nil.
func Shortage(ctx context.Context) *ShortError {
	short, _ := errors.AsType[*ShortError](context.Cause(ctx))
	return short
}

// watcher is one call of [Watch].
type watcher struct {
	cancel context.CancelCauseFunc
	// userLimit is that of GOMEMLIMIT.
	userLimit int64
	// relieved is set while the work has a call of its own under way, which then acts in place of this one.
	relieved atomic.Bool
}

type watcherKey struct{}

// Watch calls work, and watches the memory until it returns. As memory gets scarce, it first has the collector work harder.
// If that is not enough, it cancels the work's context with a [*ShortError]. If the work goes on growing even so, as it
// does while a fabric is being built, Watch returns without it.
//
// The result is nil if memory was never short. Work may call Watch again, to deal with a shortage in one of its parts itself.
func Watch(ctx context.Context, work func(context.Context)) *ShortError {
	outer, nested := ctx.Value(watcherKey{}).(*watcher)
	if !nested {
		outer = &watcher{userLimit: debug.SetMemoryLimit(-1)}
	}
	outer.relieved.Store(true)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := &watcher{cancel: cancel, userLimit: outer.userLimit}
	ctx = context.WithValue(ctx, watcherKey{}, w)

	done := make(chan struct{})
	go func() {
		defer close(done)
		work(ctx)
	}()
	var collected chan struct{} // It is nil unless a collection that we have asked for is under way.
	for before, justCollected := memory.Measure(), false; ; {
		now := memory.Measure()
		reserve := reserveOf(now.Most)
		debug.SetMemoryLimit(min(w.userLimit, max(now.Most-reserve, now.Most/2)))
		// Go maps more only if no gap in the heap is large enough, and the gaps then do not count as memory that is left.
		const heapStep = 4 << 20 // The heap grows by at least so much. Smaller steps are the runtime's own records.
		left, unmapped, grew := now.Most-now.Used, now.MostMapped-now.Mapped, now.Mapped-before.Mapped >= heapStep
		switch {
		case w.relieved.Load():
		case left < reserve/3 || grew && unmapped < reserve/4:
			// An outer call stays relieved, so that it does not end the process while the caller writes what it has.
			return &ShortError{Most: now.Most, Abandoned: true}
		case justCollected && left < reserve*3/4 || grew && unmapped < reserve/2:
			cancel(&ShortError{Most: now.Most})
		case left < reserve*3/4 && collected == nil && ctx.Err() == nil: // Garbage may be to blame.
			collected = collect()
		}
		before, justCollected = now, false
		select {
		case <-done:
			outer.relieved.Store(false)
			return Shortage(ctx)
		case <-collected:
			collected, justCollected = nil, true
		case <-time.After(pause(min(left, unmapped) - reserve)):
		}
	}
}

// MakeRoom comes before so many runs of a point start at once, within [Watch]. Unless their ports fit in memory, it cancels
// the watched work and returns the context's error. A fabric's ports are allocated in one piece, which Watch would see too late.
func MakeRoom(ctx context.Context, point *scenarios.Point, runs int) error {
	nodes, ports := point.Size()
	// A port's settings and its node's model take at least as much again as the port itself.
	return MakeRoomFor(ctx, 2*int64(runs)*int64(nodes+ports)*int64(unsafe.Sizeof(fabric.Port{})))
}

// MakeRoomFor is [MakeRoom] for any work that is about to take so many bytes faster than [Watch] can follow.
func MakeRoomFor(ctx context.Context, bytes int64) error {
	const trifle = 4 << 20
	fits := func(u memory.Usage) bool { return bytes < u.Most-u.Used-reserveOf(u.Most)/2 }
	if w, watched := ctx.Value(watcherKey{}).(*watcher); watched && bytes > trifle && !fits(memory.Measure()) {
		runtime.GC()
		if now := memory.Measure(); !fits(now) {
			w.cancel(&ShortError{Most: now.Most})
		}
	}
	return ctx.Err()
}

// reserveOf returns how much of the memory is kept free, to have the time and the room to stop in.
func reserveOf(most int64) int64 {
	const least, ample = 32 << 20, 512 << 20
	return max(least, min(most/5, ample+most/50))
}

// pause returns a time that is too short for the work to take so many more bytes.
func pause(bytes int64) time.Duration {
	const bytesPerNanosecond = 8
	return min(max(time.Duration(bytes/bytesPerNanosecond), 2*time.Millisecond), time.Second)
}

// collect starts a collection, and returns a channel that is closed at its end.
func collect() chan struct{} {
	collected := make(chan struct{})
	go func() {
		defer close(collected)
		runtime.GC()
	}()
	return collected
}
