package verbs

import (
	"cmp"
	"encoding/binary"
	"slices"
	"syscall"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
)

type qp struct {
	*hca.UserQP
	async source
	// The device has no use for these. They are kept for queryQP.
	capacity  qpCapacity
	signalAll uint8
}

// transports are by ibv_qp_type.
var transports = map[uint8]wire.Transport{2: wire.RC, 3: wire.UC, 4: wire.UD}

func (f *File) createQP(request *qpRequest, provider *providerQP) (qpResponse, none, error) {
	response, _, err := f.createQPExtended(&extendedQPRequest{Base: *request}, provider)
	return response.Base, none{}, err
}

func (f *File) createQPExtended(request *extendedQPRequest, provider *providerQP) (response extendedQPResponse, _ none, err error) {
	pd, config, err := f.qpConfig(request, provider)
	if err != nil {
		return response, none{}, err
	}
	base := &request.Base
	q := &qp{async: source{channel: f.async, user: base.User}, capacity: base.Capacity, signalAll: base.SignalAll}
	if q.UserQP, err = pd.CreateQP(config); err != nil {
		return response, none{}, err
	}
	q.OnEvent(q.async.sendAsync)
	requests, entries := q.RecvCapacity()
	q.capacity.Receives, q.capacity.RecvSGEs = uint32(requests), uint32(entries)
	response.Base = qpResponse{Handle: f.qps.add(q), Number: q.Number(), Capacity: q.capacity}
	response.Tail.Length = uint32(binary.Size(response))
	return response, none{}, nil
}

// qpConfig finds the objects that a new QP is to use.
func (f *File) qpConfig(request *extendedQPRequest, provider *providerQP) (*hca.UserPD, hca.UserQPConfig, error) {
	const blockMulticastLoopback = 1 << 1
	base := &request.Base
	transport, known := transports[base.Type]
	config := hca.UserQPConfig{
		Transport: transport, BlockMulticastLoopback: request.Flags&blockMulticastLoopback != 0,
		Buffer: provider.Rings.buffer(), LogSendSlots: provider.LogSendSlots, LogSendStride: provider.LogSendStride,
	}
	if !known || request.Mask != 0 || request.Flags&^blockMulticastLoopback != 0 || provider.InlineReceive != 0 {
		return nil, config, syscall.EOPNOTSUPP
	}
	pd, noPD := f.pds.find(base.PD)
	sendCQ, noSendCQ := f.cqs.find(base.SendCQ)
	recvCQ, noRecvCQ := f.cqs.find(base.RecvCQ)
	if err := cmp.Or(noPD, noSendCQ, noRecvCQ); err != nil {
		return nil, config, err
	}
	config.SendCQ, config.RecvCQ = sendCQ.UserCQ, recvCQ.UserCQ
	if base.HasSRQ == 0 {
		config.Receives, config.RecvSGEs = count(base.Capacity.Receives), count(base.Capacity.RecvSGEs)
		return pd, config, nil
	}
	shared, err := f.srqs.find(base.SRQ)
	if err == nil {
		config.SRQ = shared.UserSRQ
	}
	return pd, config, err
}

// sendDrained stands for the SQD state, which the device lacks.
const sendDrained = hca.Error + 1

// states are by ibv_qp_state.
var states = []hca.State{hca.Reset, hca.Init, hca.ReadyToReceive, hca.ReadyToSend, sendDrained, hca.SendError, hca.Error}

// stateOf returns the state of a code that a mask may have named.
func stateOf(code uint8, named hca.AttributeMask) (hca.State, error) {
	switch {
	case named == 0:
		return 0, nil
	case int(code) >= len(states):
		return 0, syscall.EINVAL
	case states[code] == sendDrained:
		return 0, syscall.EOPNOTSUPP
	}
	return states[code], nil
}

func (f *File) modifyQP(request *modifyRequest) (none, error) {
	given, to, mask := &request.Attributes, &request.Destination, hca.AttributeMask(request.Mask)
	q, noQP := f.qps.find(request.Handle)
	state, badState := stateOf(given.State, mask&hca.SetState)
	current, badCurrent := stateOf(given.CurrentState, mask&hca.SetCurrentState)
	if err := cmp.Or(noQP, badState, badCurrent); err != nil {
		return none{}, err
	}
	if mask&hca.SetPort != 0 && given.Port > f.device.ports {
		return none{}, syscall.EINVAL
	}
	a := hca.UserAttributes{
		State: state, CurrentState: current, GIDIndex: to.GIDIndex, ResponderResources: given.ResponderResources,
		Attributes: hca.Attributes{
			Port: given.Port, PKeyIndex: given.PKeyIndex, QKey: given.QKey, Access: given.Access.rights(),
			Route: to.route(), MTU: given.MTU, DestQP: given.DestQP, RecvPSN: given.RecvPSN, RNRTimer: given.RNRTimer,
			SendPSN: given.SendPSN, Timeout: given.Timeout, Retries: given.Retries, RNRRetries: given.RNRRetries, Reads: given.Reads,
		},
	}
	return none{}, q.Modify(a, mask)
}

func (d *destination) route() hca.Route {
	route := hca.Route{DLID: d.DLID, SL: d.SL, PathBits: d.PathBits, StaticRate: d.StaticRate}
	if d.IsGlobal != 0 {
		route.GRH = &wire.GRH{DGID: d.DGID, FlowLabel: d.FlowLabel, HopLimit: d.HopLimit, TrafficClass: d.TrafficClass}
	}
	return route
}

// queryQP gives every attribute, whichever the request asks for, as mlx4 does.
func (f *File) queryQP(request *named) (queryQPResponse, error) {
	q, err := f.qps.find(request.Handle)
	if err != nil {
		return queryQPResponse{}, err
	}
	a := q.Query()
	to := destination{DLID: a.Route.DLID, SL: a.Route.SL, PathBits: a.Route.PathBits, StaticRate: a.Route.StaticRate, Port: a.Port}
	if grh := a.Route.GRH; grh != nil {
		to.IsGlobal, to.GIDIndex = 1, a.GIDIndex
		to.DGID, to.FlowLabel, to.HopLimit, to.TrafficClass = grh.DGID, grh.FlowLabel, grh.HopLimit, grh.TrafficClass
	}
	state := uint8(slices.Index(states, a.State))
	return queryQPResponse{
		Destination: to, Capacity: q.capacity, SignalAll: q.signalAll,
		Attributes: qpAttributes{
			State: state, CurrentState: state, Port: a.Port, PKeyIndex: a.PKeyIndex, QKey: a.QKey, Access: accessFlags(a.Access),
			MTU: a.MTU, DestQP: a.DestQP, RecvPSN: a.RecvPSN, RNRTimer: a.RNRTimer, ResponderResources: a.ResponderResources,
			SendPSN: a.SendPSN, Timeout: a.Timeout, Retries: a.Retries, RNRRetries: a.RNRRetries, Reads: a.Reads,
		},
	}, nil
}

func (f *File) destroyQP(request *named) (eventsRead, error) {
	q, err := f.qps.remove(request.Handle, (*qp).Destroy)
	if err != nil {
		return eventsRead{}, err
	}
	return eventsRead{q.async.withdraw(asyncEventSize)}, nil
}

func (f *File) attach(request *groupRequest) (none, error) {
	q, err := f.qps.find(request.Handle)
	if err != nil {
		return none{}, err
	}
	return none{}, q.Attach(request.MGID, request.MLID)
}

func (f *File) detach(request *groupRequest) (none, error) {
	q, err := f.qps.find(request.Handle)
	if err != nil {
		return none{}, err
	}
	return none{}, q.Detach(request.MGID, request.MLID)
}
