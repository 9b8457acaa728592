// Package scenarios loads scenario files, runs them and judges their expectations.
//
// [Load] reads a file or a scenario of the library, and checks every point of its sweep. [Point.Run] runs one point
// and gives a [Result]. [NewReport] joins results, and judges the expectations that compare one point with another.
//
// A result is a function of the scenario and the seed, but for its [Host].
//
// Limitations: expectations are judged on what a run has come to at its end; none stops a run early.
package scenarios
