package hca

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/device"
)

// AttributeMask says which attributes a [UserQP.Modify] gives. Its bits are those of libibverbs' ibv_qp_attr_mask.
type AttributeMask uint32

// The attributes.
const (
	SetState AttributeMask = 1 << iota
	SetCurrentState
	_ // The event for a drained send queue.
	SetAccess
	SetPKeyIndex
	SetPort
	SetQKey
	SetRoute
	SetMTU
	SetTimeout
	SetRetries
	SetRNRRetries
	SetRecvPSN
	SetReads
	setAlternatePath
	SetRNRTimer
	SetSendPSN
	SetResponderResources
	setMigrationState
	_ // The QP's capacity.
	SetDestQP
)

// UserAttributes is the context of a program's QP.
type UserAttributes struct {
	// Attributes holds most of it. Here a Reads of 0 stands for 1, as on mlx4, and the source of the route's GRH is GIDIndex.
	Attributes
	State State
	// CurrentState is the state that the program takes the QP to be in.
	CurrentState State
	GIDIndex     uint8
	// ResponderResources is how many reads and atomics the peer may have outstanding. With 0 it may send none.
	ResponderResources uint8
}

// maskRule holds the attributes that a change of state needs, and the others that it allows.
type maskRule struct{ required, optional AttributeMask }

// maskRuleFor returns what the specification, and Linux with it, demands of a change of state, if it allows that at all.
func maskRuleFor(transport wire.Transport, from, to State) (rule maskRule, allowed bool) {
	// A datagram QP guards itself by a Q_Key, and a connected one by access rights.
	guard, connection, reliable := SetAccess, ^AttributeMask(0), AttributeMask(0)
	switch transport {
	case wire.UD:
		guard, connection = SetQKey, 0
	case wire.RC:
		reliable = connection
	}
	whileSending := SetCurrentState | guard | connection&(setAlternatePath|setMigrationState) | reliable&SetRNRTimer
	switch {
	case to == Reset, to == Error && from != Reset:
	case to == Init && from == Reset:
		rule.required = SetPort | SetPKeyIndex | guard
	case to == Init && from == Init:
		rule.optional = SetPort | SetPKeyIndex | guard
	case to == ReadyToReceive && from == Init:
		rule.required = connection&(SetRoute|SetMTU|SetDestQP|SetRecvPSN) | reliable&(SetResponderResources|SetRNRTimer)
		rule.optional = SetPKeyIndex | guard | connection&setAlternatePath
	case to == ReadyToSend && from == ReadyToReceive:
		rule = maskRule{SetSendPSN | reliable&(SetTimeout|SetRetries|SetRNRRetries|SetReads), whileSending}
	case to == ReadyToSend && from == ReadyToSend:
		rule.optional = whileSending
	case to == ReadyToSend && from == SendError:
		rule.optional = SetCurrentState | guard
	default:
		return rule, false
	}
	return rule, true
}

// Modify changes the attributes that the mask names, and the state if it is one of them. If it fails, nothing has changed.
// After a reset all the QP's entries are in its CQs, for the provider to take out.
func (q *UserQP) Modify(a UserAttributes, mask AttributeMask) error {
	qp, from, to := q.qp, q.qp.State(), q.qp.State()
	if mask&SetState != 0 {
		to = a.State
	}
	if mask&SetCurrentState != 0 && a.CurrentState != from {
		return refusal(ErrInvalid, "the QP is in the %v state, not in %v", from, a.CurrentState)
	}
	set := q.set.with(&a, mask)
	if err := cmp.Or(qp.check(), checkMask(qp.transport, from, to, mask)); err != nil {
		return err
	}
	switch to {
	case Reset:
		qp.reset()
		q.set = UserAttributes{}
	case Error:
	default:
		if err := q.setPath(&set, mask); err != nil {
			return err
		}
		q.set = set
	}
	qp.device.SetState(device.State(to))
	return nil
}

func checkMask(transport wire.Transport, from, to State, mask AttributeMask) error {
	rule, allowed := maskRuleFor(transport, from, to)
	switch missing, extra := rule.required&^mask, mask&^(rule.required|rule.optional|SetState); {
	case !allowed:
		return refusal(ErrInvalid, "a QP cannot go from %v to %v", from, to)
	case missing != 0:
		return refusal(ErrInvalid, "from %v to %v, %v needs the attributes %#x too", from, to, transport, missing)
	case extra != 0:
		return refusal(ErrInvalid, "from %v to %v, %v cannot set the attributes %#x", from, to, transport, extra)
	case mask&(setAlternatePath|setMigrationState) != 0:
		return fmt.Errorf("hca: %w: there are no alternate paths", errors.ErrUnsupported)
	}
	return nil
}

// with returns the attributes with those replaced that a mask names. As mlx4 does, it cuts each to the bits of its field.
func (a UserAttributes) with(given *UserAttributes, mask AttributeMask) UserAttributes {
	const mask24 = 1<<24 - 1
	route := given.Route
	route.SL, route.PathBits = route.SL&0xf, route.PathBits&0x7f
	setIf(mask&SetAccess, &a.Access, given.Access&(RemoteWrite|RemoteRead|RemoteAtomic))
	setIf(mask&SetPKeyIndex, &a.PKeyIndex, given.PKeyIndex)
	setIf(mask&SetPort, &a.Port, given.Port)
	setIf(mask&SetQKey, &a.QKey, given.QKey)
	setIf(mask&SetRoute, &a.Route, route)
	setIf(mask&SetRoute, &a.GIDIndex, given.GIDIndex)
	setIf(mask&SetMTU, &a.MTU, given.MTU)
	setIf(mask&SetTimeout, &a.Timeout, given.Timeout&maxTimerCode)
	setIf(mask&SetRetries, &a.Retries, given.Retries&maxRetries)
	setIf(mask&SetRNRRetries, &a.RNRRetries, given.RNRRetries&maxRetries)
	setIf(mask&SetRNRTimer, &a.RNRTimer, given.RNRTimer&maxTimerCode)
	setIf(mask&SetRecvPSN, &a.RecvPSN, given.RecvPSN&mask24)
	setIf(mask&SetSendPSN, &a.SendPSN, given.SendPSN&mask24)
	setIf(mask&SetDestQP, &a.DestQP, given.DestQP&mask24)
	setIf(mask&SetReads, &a.Reads, given.Reads)
	setIf(mask&SetResponderResources, &a.ResponderResources, given.ResponderResources)
	return a
}

func setIf[T any](named AttributeMask, field *T, value T) {
	if named != 0 {
		*field = value
	}
}

// setPath checks the attributes and gives them to the device. Like a real driver, it accepts any LID and any QP as the peer's.
func (q *UserQP) setPath(a *UserAttributes, mask AttributeMask) error {
	h, qp := q.user.context.hca, q.qp.device
	switch err := h.checkPKeyIndex(a.Port, a.PKeyIndex); {
	case err != nil:
		return err
	case mask&SetMTU != 0 && !a.MTU.Valid():
		return refusal(ErrInvalid, "there is no MTU with the code %d", a.MTU)
	case max(a.Reads, a.ResponderResources) > MaxReads:
		return refusal(ErrInvalid, "at most %d reads and atomics can be outstanding", MaxReads)
	}
	if mask&SetRoute != 0 && a.Route.GRH != nil {
		source, found := h.SMA().GID(a.Port, a.GIDIndex)
		if !found {
			return refusal(ErrInvalid, "port %d has no GID with the index %d", a.Port, a.GIDIndex)
		}
		grh := *a.Route.GRH
		grh.SGID, grh.FlowLabel = source, grh.FlowLabel&wire.MaxFlowLabel
		a.Route.GRH = &grh
	}
	path := device.Path{
		Address: a.Route.from(a.Port, a.PKeyIndex), QKey: a.QKey, MTU: cmp.Or(a.MTU, wire.MTU4096), Access: device.Access(a.Access),
		Timeout: a.Timeout, Retries: a.Retries, RNRRetries: a.RNRRetries, RNRTimer: a.RNRTimer, StaticRate: a.Route.StaticRate,
		MaxReads: roundUpReads(a.Reads), MaxResponses: roundUpReads(a.ResponderResources),
	}
	if path.QP = a.DestQP; a.ResponderResources == 0 {
		path.Access &= device.RemoteWrite
	}
	qp.SetPath(path)
	if mask&SetRecvPSN != 0 {
		qp.Expect(a.RecvPSN)
	}
	if mask&SetSendPSN != 0 {
		qp.StartAt(a.SendPSN)
	}
	return nil
}

// roundUpReads returns the limit that mlx4 has for so many reads and atomics. It keeps only the logarithm.
func roundUpReads(reads uint8) uint8 { return 1 << bits.Len8(max(reads, 1)-1) }

// Query returns the QP's context as the device has it: the PSNs are the next ones, and the limits on reads are rounded up.
func (q *UserQP) Query() UserAttributes {
	a, path := q.set, q.qp.device.Path()
	a.State, a.CurrentState = q.qp.State(), q.qp.State()
	if a.State != Reset {
		a.SendPSN, a.RecvPSN = q.qp.device.NextPSNs()
		a.MTU, a.Reads, a.ResponderResources = path.MTU, path.MaxReads, path.MaxResponses
	}
	return a
}
