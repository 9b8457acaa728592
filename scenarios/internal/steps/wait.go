package steps

import (
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim"
)

func init() {
	Register(Kind{Name: "wait", Help: "Lets time pass, which keeps the run from ending.", New: func() Step { return new(waitStep) }})
}

type waitStep struct {
	length sim.Duration
}

func (w *waitStep) Keys(*Setup) spec.Keys {
	return spec.Keys{spec.NewKey("for", &w.length, spec.Duration, "How long to wait.").Required()}
}

func (w *waitStep) Start(t *Task) {
	t.Hold()
	t.At(t.Now().Add(w.length), func() { t.End(OK) })
}
