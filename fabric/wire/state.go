package wire

// PortState is a port's logical state, as PortInfo codes it.
type PortState uint8

// The states, in the order in which a port comes up.
const (
	PortDown PortState = iota + 1
	PortInit
	PortArmed
	PortActive
)

func (s PortState) String() string {
	return nameOr(s, []string{PortDown: "down", PortInit: "init", PortArmed: "armed", PortActive: "active"})
}

// PhysState is the state of a port's physical layer, as PortInfo codes it.
type PhysState uint8

// The physical states.
const (
	PhysSleep PhysState = iota + 1
	PhysPolling
	PhysDisabled
	PhysTraining
	PhysLinkUp
)

func (s PhysState) String() string {
	return nameOr(s, []string{PhysSleep: "sleep", PhysPolling: "polling", PhysDisabled: "disabled", PhysTraining: "training", PhysLinkUp: "link_up"})
}
