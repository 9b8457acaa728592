package wire

// SnoopPointNames returns the names of the points at which the MAD layer shows MADs to a snooper, in the order of
// their numbers. They are here because both that layer and the fabric's events use them, and neither imports the other.
func SnoopPointNames() []string {
	return []string{"posted_sends", "rmpp_sends", "send_completions", "rmpp_send_completions", "recvs", "rmpp_recvs"}
}
