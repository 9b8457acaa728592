package cm

// Entries returns how many entries the manager's tables of connections have.
func (m *Manager) Entries() int {
	return len(m.conns) + len(m.byPeerID) + len(m.byPeerQP) + len(m.askers)
}
