package sim

import "fmt"

// InvariantError reports a bug in the model, as opposed to bad input or a simulated fault.
type InvariantError struct {
	what string
}

func (e *InvariantError) Error() string { return "broken invariant: " + e.what }

// Broken panics with an [*InvariantError]. Whoever runs the engine reports it with the seed and the time.
func Broken(format string, args ...any) {
	panic(&InvariantError{fmt.Sprintf(format, args...)})
}
