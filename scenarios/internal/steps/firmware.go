package steps

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/rmpp"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim"
)

// A profile is declared before its parts, so that a part that is given overrides it.
func init() {
	madSetting("firmware", spec.Word("firmware", rmpp.Profiles()), "`linux`", "The profile of the MAD layer and RMPP.",
		func(c *mad.Config) *rmpp.Profile { return &c.Profile })

	queue := spec.Number(mad.MinQueue, mad.MaxQueue)
	madSetting("recv_queue", queue, "`512`", "How many arriving MADs each of QP0 and QP1 has room for.",
		func(c *mad.Config) *int { return &c.RecvQueue })
	madSetting("send_queue", queue, "`128`", "How many MADs each of QP0 and QP1 has at the adapter; the rest wait.",
		func(c *mad.Config) *int { return &c.SendQueue })

	const maxWindow = 1 << 20
	madSetting("rmpp_window", spec.Number(1, maxWindow), "an eighth of `recv_queue`", "How many more segments each of a receiver's ACKs allows.",
		func(c *mad.Config) *int { return &c.Profile.Window })

	declareRMPPTimers()
	declareRMPPSwitches()
}

func declareRMPPTimers() {
	madSetting("rmpp_ack_timeout", spec.PositiveDuration, "`2s`; `5s` in `openib-2005`", "The longest that a sender waits for an ACK.",
		func(c *mad.Config) *sim.Duration { return &c.Profile.AckTimeout })
	madSetting("rmpp_time_limit", spec.PositiveDuration, "`40s`", "How long a receiver waits for the rest of a message.",
		func(c *mad.Config) *sim.Duration { return &c.Profile.TimeLimit })
	madSetting("rmpp_linger", spec.PositiveDuration, "`10s`; `40s` in `mended`", "How long a receiver remembers a whole message, to acknowledge it again.",
		func(c *mad.Config) *sim.Duration { return &c.Profile.Linger })
}

func declareRMPPSwitches() {
	const mended, old = "on in `mended`", "on in `openib-2005`"
	madSetting("keep_ack_timer", spec.Bool, "on in `mended` and `openib-2005`", "A send with a short timeout never loses its timer.",
		func(c *mad.Config) *bool { return &c.Profile.KeepAckTimer })
	madSetting("respect_window", spec.Bool, mended, "A sender never overruns the window.",
		func(c *mad.Config) *bool { return &c.Profile.RespectWindow })
	madSetting("repeat_final_ack", spec.Bool, mended, "A requester repeats the final ACK of a response.",
		func(c *mad.Config) *bool { return &c.Profile.RepeatFinalAck })
	madSetting("abort_on_give_up", spec.Bool, mended, "A sender that gives up sends ABORT.",
		func(c *mad.Config) *bool { return &c.Profile.AbortOnGiveUp })
	madSetting("receiver_obeys_abort", spec.Bool, mended, "A receiver forgets a transfer on STOP or ABORT.",
		func(c *mad.Config) *bool { return &c.Profile.ReceiverObeysAbort })
	madSetting("restart_time_limit", spec.Bool, mended, "Each new segment restarts `rmpp_time_limit`.",
		func(c *mad.Config) *bool { return &c.Profile.RestartTimeLimit })
	madSetting("restart_linger", spec.Bool, mended, "Each repeated segment restarts `rmpp_linger`.",
		func(c *mad.Config) *bool { return &c.Profile.RestartLinger })
	madSetting("no_aborts", spec.Bool, old, "STOP and ABORT are neither sent nor obeyed.",
		func(c *mad.Config) *bool { return &c.Profile.NoAborts })
	madSetting("no_turnaround_ack", spec.Bool, old, "A requester does not acknowledge the final ACK.",
		func(c *mad.Config) *bool { return &c.Profile.NoTurnaroundAck })
}

// madSetting declares a node setting that is one field of the MAD layer's configuration.
func madSetting[T any](name string, t spec.Type[T], usual, help string, field func(*mad.Config) *T) {
	NodeSetting(name, t, usual, help, func(c *NodeConfig, _ *topo.Node, value T) { *field(&c.MAD) = value })
}

var rmppSetting = NodeSetting("rmpp", spec.Bool, "`true`", "When false, steps register their agents there without RMPP.", nil)

// speaksRMPP reports whether steps have the MAD layer do RMPP at a port.
func speaksRMPP(s *Setup, end topo.Endpoint) bool {
	on, given := rmppSetting.Of(s, s.Topology.Node(end.Node))
	return on || !given
}
