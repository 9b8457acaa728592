package sm

import "github.com/ibfab/ibfab/fabric/route"

// Plan returns what the last complete sweep has planned and written, or nil before the first. Its topology is the one
// that the manager has discovered, whose nodes have other indexes than the fabric's.
func (m *Manager) Plan() *route.Plan {
	if m.view == nil {
		return nil
	}
	return m.view.plan
}
