package input

import "errors"

// ErrConsoleCommands is wrapped by the warning about a topology file with "do" lines, which only a served fabric obeys.
var ErrConsoleCommands = errors.New("a scenario does not run ibsim's console commands; write them as faults")
