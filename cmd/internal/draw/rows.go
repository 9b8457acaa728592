package draw

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
)

// rows returns the vertices by level, each row ordered so that few edges cross.
func (g *graph) rows() [][]*vertex {
	var rows [][]*vertex
	for _, v := range g.vertices {
		for v.level >= len(rows) {
			rows = append(rows, nil)
		}
		rows[v.level] = append(rows[v.level], v)
	}
	rows = slices.DeleteFunc(rows, func(row []*vertex) bool { return len(row) == 0 })
	rank := make(map[*vertex]float64)
	for _, row := range rows {
		sortByDescription(row)
		reorder(row, rank, 0)
	}
	// Sugiyama's barycenter method: up, down to the leaves, and up again. The hosts follow their switches last.
	for _, row := range rows[min(2, len(rows)):] {
		reorder(row, rank, -1)
	}
	for _, row := range slices.Backward(rows[1:max(1, len(rows)-1)]) {
		reorder(row, rank, +1)
	}
	for _, row := range rows[min(2, len(rows)):] {
		reorder(row, rank, -1)
	}
	reorder(rows[0], rank, +1)
	return rows
}

var digits = regexp.MustCompile(`\d+`)

// sortByDescription compares the numbers in descriptions by their values, so that leaf-2 comes before leaf-10.
func sortByDescription(row []*vertex) {
	padded := make(map[*vertex]string, len(row))
	for _, v := range row {
		padded[v] = digits.ReplaceAllStringFunc(v.node.Description(), func(number string) string { return fmt.Sprintf("%12s", number) })
	}
	slices.SortStableFunc(row, func(a, b *vertex) int { return cmp.Compare(padded[a], padded[b]) })
}

// reorder sorts a row by the mean rank of each vertex's neighbors above (+1) or below (-1), and ranks it from 0 to 1.
func reorder(row []*vertex, rank map[*vertex]float64, towards int) {
	barycenter := make(map[*vertex]float64, len(row))
	for _, v := range row {
		sum, count := 0.0, 0.0
		for _, other := range v.neighbors {
			if (other.level-v.level)*towards > 0 {
				sum, count = sum+rank[other], count+1
			}
		}
		if barycenter[v] = rank[v]; count > 0 {
			barycenter[v] = float64(float32(sum / count)) // Rounded, so that the order of the sum breaks no tie.
		}
	}
	// Where all barycenters are close, as for leaves that each reach every spine, no order has fewer crossings.
	const leastSpread = 0.2
	byCenter := func(a, b *vertex) int { return cmp.Compare(barycenter[a], barycenter[b]) }
	if barycenter[slices.MaxFunc(row, byCenter)]-barycenter[slices.MinFunc(row, byCenter)] > leastSpread {
		slices.SortStableFunc(row, byCenter)
	}
	for i, v := range row {
		rank[v] = (float64(i) + 0.5) / float64(len(row))
	}
}
