package steps

// Status is how a step ended.
type Status uint8

// The statuses.
const (
	OK         Status = iota // It did its work, or runs on in the background.
	TimedOut                 // A request or a QP spent its retries.
	Aborted                  // RMPP ended it.
	Failed                   // Any other error.
	Unfinished               // The run ended first.
	Skipped                  // The scenario did not enable it.
)

// Statuses lists them all.
var Statuses = []Status{OK, TimedOut, Aborted, Failed, Unfinished, Skipped}

func (s Status) String() string {
	return [...]string{OK: "ok", TimedOut: "timeout", Aborted: "aborted", Failed: "failed", Unfinished: "unfinished", Skipped: "skipped"}[s]
}
