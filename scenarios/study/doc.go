// Package study turns runs into experiments. It summarizes the runs of a sweep over their seeds ([Summarize]), divides a
// sweep among machines and joins it again ([Shard], [Merge]), keeps what an interrupted one has finished ([Journal]),
// compares two results ([Compare], [FirstDifference]), and hunts for a failing seed and shrinks it ([Explore]).
//
// Limitations: confidence intervals and p-values assume that a mean over seeds is about normal, which a few seeds of a
// rare fault do not bear out.
package study
