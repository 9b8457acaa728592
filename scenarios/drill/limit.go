package drill

// Limits on a drill.
const (
	// maxLength bounds one message, and maxSent all that the application sends, since a send keeps its message.
	maxLength = 256 << 20
	maxSent   = 2 * maxLength
	// maxFileSize admits the transcript of sending the largest message.
	maxFileSize = 256 << 20
	// maxLines leaves out the outputs, which are not parsed.
	maxLines     = 1 << 18
	maxLineBytes = 1 << 16
	// maxEvents ends a drill that would print for hours, such as one that retries every millisecond for a day.
	maxEvents = 1 << 22
	// day bounds times and timeouts, in milliseconds.
	day = 86_400_000
)
