package collective

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/ibfab/ibfab/hca/workload/job"
)

// layout arranges the ranks in rings and trees.
type layout struct {
	// hosts lists the ranks of each host by rail. The root's host is first. MPI's algorithms know nothing of hosts,
	// so for them each rank is one.
	hosts [][]job.Rank
	seats []seat // By rank.

	ringOf []ring // By channel.
	trees  [2]tree
}

// seat is a rank's place in the list of hosts.
type seat struct {
	host, index int
}

// ring is a cycle through all ranks.
type ring struct {
	order    []job.Rank
	position []int // By rank.
}

// at returns the rank that is so many places on from another, or back if that is negative.
func (r *ring) at(from job.Rank, places int64) job.Rank {
	n := int64(len(r.order))
	return r.order[((int64(r.position[from])+places)%n+n)%n]
}

// tree is a tree of hosts.
type tree struct {
	top      int
	parent   []int
	children [][]int
}

func newLayout(s *Spec) layout {
	l := layout{seats: make([]seat, len(s.Places))}
	known := map[int]int{}
	for i := range s.Places {
		rank := (int(s.Root) + i) % len(s.Places)
		host, listed := known[s.Places[rank].Host]
		if !listed || s.Library == job.MPI {
			host, l.hosts = len(l.hosts), append(l.hosts, nil)
			known[s.Places[rank].Host] = host
		}
		l.hosts[host] = append(l.hosts[host], job.Rank(rank))
	}
	for host, ranks := range l.hosts {
		slices.SortStableFunc(ranks, func(a, b job.Rank) int { return cmp.Compare(s.Places[a].Rail, s.Places[b].Rail) })
		for index, rank := range ranks {
			l.seats[rank] = seat{host, index}
		}
	}
	return l
}

// rails returns how many adapters every host has in the job.
func (l *layout) rails() int {
	return len(slices.MinFunc(l.hosts, func(a, b []job.Rank) int { return cmp.Compare(len(a), len(b)) }))
}

// onRail returns the rank of a host that has the adapter of a rail. The numbers of rails wrap round.
func (l *layout) onRail(host, rail int) job.Rank { return l.hosts[host][rail%len(l.hosts[host])] }

func (l *layout) arrange(a Algorithm, channels int) {
	switch n := len(l.hosts); a {
	case Ring:
		for channel := range channels {
			l.ringOf = append(l.ringOf, l.newRing(channel))
		}
	case Tree:
		// The second tree is the mirror image of the first, or is shifted by one. Then the inner hosts of one are the leaves of the other.
		second := func(i int) int { return n - 1 - i }
		if n%2 == 1 {
			second = func(i int) int { return (i + 1) % n }
		}
		l.trees = [2]tree{newTree(n, func(i int) int { return i }), newTree(n, second)}
	}
}

// newRing returns the ring of a channel, which enters each host by the channel's rail and visits all its ranks before it leaves.
func (l *layout) newRing(channel int) ring {
	r := ring{position: make([]int, len(l.seats))}
	for host, ranks := range l.hosts {
		for i := range ranks {
			rank := l.onRail(host, channel+i)
			r.position[rank], r.order = len(r.order), append(r.order, rank)
		}
	}
	return r
}

// newTree returns a binary tree of n places, in which 0 is the top and the odd ones are leaves. HostAt says who has each place.
// A place's height is its number of trailing zeros, and its parent is the nearest place that is one higher.
func newTree(n int, hostAt func(place int) int) tree {
	t := tree{top: hostAt(0), parent: make([]int, n), children: make([][]int, n)}
	for place := 1; place < n; place++ {
		step := 1 << bits.TrailingZeros(uint(place))
		above := place - step
		if place&(2*step) == 0 && place+step < n {
			above = place + step
		}
		host, parent := hostAt(place), hostAt(above)
		t.parent[host], t.children[parent] = parent, append(t.children[parent], host)
	}
	return t
}
