// Package experiment works on the results of runs. It summarizes a sweep over its seeds ([Summarize]), divides it
// among machines and joins it again ([Shard], [Merge]), keeps what an interrupted one has finished ([Journal]), and compares
// two results ([Compare]) or traces ([FirstDifference]).
//
// Limitations: confidence intervals and p-values assume that a mean over seeds is about normal, which a few seeds of a
// rare fault do not bear out.
package experiment
