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
)

// Statuses lists them all.
var Statuses = []Status{OK, TimedOut, Aborted, Failed, Unfinished}

func (s Status) String() string {
	return [...]string{OK: "ok", TimedOut: "timeout", Aborted: "aborted", Failed: "failed", Unfinished: "unfinished"}[s]
}
