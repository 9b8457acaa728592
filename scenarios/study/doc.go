// Package study hunts for a seed that fails a scenario, and shrinks the faults of that run to the least that do: see [Explore].
//
// Limitations: the result is minimal in that no single fault can go; another seed may give a smaller one. Faults of links
// and nodes are kept or taken away whole, and expectations that compare points are not judged.
package study
