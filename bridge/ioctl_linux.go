package bridge

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/umad"
)

// The numbers of Linux's ioctls on a umad file.
const (
	registerAgent = iota + 1
	unregisterAgent
	enablePKey
	registerAgent2
)

// registration is struct ib_user_mad_reg_req.
type registration struct {
	ID                 uint32
	Methods            [2]uint64
	QP, Class, Version uint8
	OUI                [3]uint8
	RMPPVersion        uint8
	_                  uint8
}

// registration2 is struct ib_user_mad_reg_req2.
type registration2 struct {
	ID, QP         uint32
	Class, Version uint8
	_              uint16
	Flags          uint32
	Methods        [2]uint64
	OUI            uint32
	RMPPVersion    uint8
	_              [3]uint8
}

const (
	userRMPP = 1 // The only flag.
	atFlags  = 12
)

func (f *file) ioctl(command uint32, argument []byte) unix.Errno {
	var (
		old registration
		r   registration2
		id  uint32
	)
	switch {
	case command == enablePKey && len(argument) == 0:
		if f.used {
			return unix.EINVAL
		}
		f.headerSize = headerSize
		return 0

	case command == registerAgent && decodeExactly(argument, &old):
		return f.register(registration2{
			QP: uint32(old.QP), Class: old.Class, Version: old.Version, Methods: old.Methods, RMPPVersion: old.RMPPVersion,
			OUI: uint32(old.OUI[0])<<16 | uint32(old.OUI[1])<<8 | uint32(old.OUI[2]),
		}, argument)

	case command == registerAgent2 && decodeExactly(argument, &r):
		if r.Flags&^userRMPP != 0 {
			host.PutUint32(argument[atFlags:], userRMPP) // This is how a program learns which flags there are.
			return unix.EINVAL
		}
		first := !f.used
		errno := f.register(r, argument)
		if errno == 0 && first {
			f.headerSize = headerSize
		}
		return errno

	case command == unregisterAgent && decodeExactly(argument, &id):
		return errnoOf(f.umad.Unregister(umad.AgentID(min(id, umad.MaxAgents))))
	}
	return unix.ENOTTY
}

func decodeExactly[T registration | registration2 | uint32](argument []byte, into *T) bool {
	n, err := binary.Decode(argument, host, into)
	return err == nil && n == len(argument)
}

// register adds an agent, and writes its number at the start of the ioctl's argument.
func (f *file) register(r registration2, argument []byte) unix.Errno {
	agent := mad.Registration{QP: wire.QPN(r.QP), RMPPVersion: r.RMPPVersion, UserRMPP: r.Flags&userRMPP != 0}
	if r.Class != 0 {
		if r.OUI > 0xffffff {
			return unix.EINVAL
		}
		agent.Service = &mad.Service{Class: wire.Class(r.Class), Version: r.Version, OUI: wire.OUI(r.OUI)}
		for method := range wire.ResponseBit {
			if r.Methods[method/64]>>(method%64)&1 != 0 {
				agent.Service.Methods = append(agent.Service.Methods, method)
			}
		}
	}
	id, err := f.umad.Register(agent)
	if err == nil {
		f.used = true
		f.servesSA = f.servesSA || wire.Class(r.Class) == wire.ClassSA && r.Methods[0]&(1<<wire.MethodGet|1<<wire.MethodGetTable) != 0
		host.PutUint32(argument, uint32(id))
	}
	return errnoOf(err)
}
