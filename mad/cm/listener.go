package cm

import (
	"fmt"

	"github.com/ibfab/ibfab/fabric/wire"
)

// AnyService has [Manager.Listen] choose a service ID. The IDs with its first byte are all the manager's to give.
const AnyService wire.ServiceID = 0x02 << 56

// Listener takes the REQs and SIDR requests for one service, on all ports of an adapter.
type Listener struct {
	manager *Manager
	service wire.ServiceID
	handle  Handler
}

// Listen has a handler told of each request for a service. Its errors wrap [ErrInvalid] or [ErrBusy].
func (m *Manager) Listen(service wire.ServiceID, handle Handler) (*Listener, error) {
	switch {
	case handle == nil:
		return nil, invalid("a listener needs a handler")
	case service == AnyService:
		m.lastService++
		service = m.lastService
	case service>>56 == AnyService>>56:
		return nil, invalid("service ID %#x is of those that the manager gives out; use AnyService or another", uint64(service))
	case m.listeners[service] != nil:
		return nil, fmt.Errorf("%w: service ID %#x has a listener", ErrBusy, uint64(service))
	}
	l := &Listener{m, service, handle}
	m.listeners[service] = l
	return l, nil
}

// Service returns the ID that the listener serves.
func (l *Listener) Service() wire.ServiceID { return l.service }

// Close has later requests rejected. The connections that have come already go on.
func (l *Listener) Close() {
	if l.manager.listeners[l.service] == l {
		delete(l.manager.listeners, l.service)
	}
}
