// Package sim is a deterministic discrete-event engine. It knows nothing of InfiniBand.
//
// An [Engine] holds numbered nodes. A [Node] schedules events and timers for itself, and reaches another node only
// by [Node.Send], no sooner than the engine's lookahead. Events run in order of time, node, [Kind] and port, and last
// of a counter that the scheduling node owns. No tie is broken by the order in which different nodes did their
// scheduling, so a run does not depend on how the engine interleaves them.
//
// Code that touches several nodes is the director's, and runs at a stop ([Engine.At], [Node.RequestStop]): an exact
// time before which every event has run, and at which none has.
//
// [NewEngine] makes the plain reference engine. [NewWindowedEngine] makes one that gives the same run faster,
// on one thread or several.
//
// Times, timers, seeds and running an engine are for any program. Actions, events, workers and read-ahead serve the
// fabric and its nodes, and may change from one release to the next.
package sim
